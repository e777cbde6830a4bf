package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// denialPages serves numbered Denials, but only in pages and only to a request that keeps its label selector.
type denialPages struct {
	client.Client
	count int
}

var errNoSelector = errors.New("the request has no label selector")

func (s denialPages) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	asked := new(client.ListOptions).ApplyOptions(options)
	if asked.LabelSelector == nil {
		return errNoSelector
	}
	first, _ := strconv.Atoi(asked.Continue)
	end := min(s.count, first+int(asked.Limit))
	page := v1alpha1.DenialList{TypeMeta: metav1.TypeMeta{APIVersion: "ownerfix.io/v1alpha1", Kind: "DenialList"}}
	for i := first; i < end; i++ {
		page.Items = append(page.Items, v1alpha1.Denial{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint(i), ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "ownerfix"}},
		}})
	}
	if first < end && end < s.count {
		page.Continue = fmt.Sprint(end)
	}
	text, err := json.Marshal(page)
	return errors.Join(err, json.Unmarshal(text, into))
}

func TestAListComesInPagesAndWithoutManagedFields(t *testing.T) {
	const count = 2*listPageSize + 1
	c := pagingClient{denialPages{count: count}}
	for _, list := range []client.ObjectList{&v1alpha1.DenialList{}, &unstructured.UnstructuredList{}} {
		require.ErrorIs(t, c.List(t.Context(), list), errNoSelector)
		require.NoError(t, c.List(t.Context(), list, client.HasLabels{"team"}))
		items, err := meta.ExtractList(list)
		require.NoError(t, err)
		require.Len(t, items, count)
		for i, item := range items {
			assert.Equal(t, fmt.Sprint(i), item.(metav1.Object).GetName())
			assert.Empty(t, item.(metav1.Object).GetManagedFields())
		}
	}
}
