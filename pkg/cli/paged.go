package cli

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// listPageSize is small because a Denial with all its children takes tens of KiB.
const listPageSize = 100

// pagingClient lists in pages, and drops each object's managed fields as it arrives. A cluster may hold 10,000
// Denials, which the API server would otherwise have to send as one answer.
type pagingClient struct{ client.Client }

func (c pagingClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	pages := pager.ListPager{
		PageSize: listPageSize,
		PageFn: func(ctx context.Context, at metav1.ListOptions) (runtime.Object, error) {
			page := list.DeepCopyObject().(client.ObjectList)
			position := []client.ListOption{client.Limit(at.Limit), client.Continue(at.Continue)}
			return page, c.Client.List(ctx, page, slices.Concat(options, position)...)
		},
	}
	var items []runtime.Object
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if object, ok := item.(metav1.Object); ok {
			object.SetManagedFields(nil)
		}
		items = append(items, item)
		return nil
	})
	if err != nil {
		return err
	}
	return meta.SetList(list, items)
}
