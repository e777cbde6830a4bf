package denial_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

func seen(name string, second int64) *v1alpha1.DenialSpec {
	at := metav1.Unix(second, 0)
	sightings := v1alpha1.Sightings{Count: 1, FirstSeen: at, LastSeen: at}
	return &v1alpha1.DenialSpec{
		Variant: v1alpha1.VariantFinalizers, Sightings: sightings,
		Children: []v1alpha1.Child{{Name: name, Sightings: sightings}},
	}
}

func TestMergeTakesGeneratedNamesForOneChild(t *testing.T) {
	spec := seen("job-x7k2p", 20)
	denial.Merge(spec, seen("job-bbbbb", 30))
	denial.Merge(spec, seen("job-ccccc", 10))
	require.Len(t, spec.Children, 1)
	assert.Equal(t, "job-bbbbb", spec.Children[0].Name)
	assert.Equal(t, v1alpha1.Sightings{Count: 3, IntervalSeconds: 10, FirstSeen: metav1.Unix(10, 0),
		LastSeen: metav1.Unix(30, 0)}, spec.Children[0].Sightings)
}

func TestAFullDenialKeepsItsFirstAndLatestChildren(t *testing.T) {
	spec, dropped := seen("a0", 0), 0
	for i := range int64(99) {
		dropped += denial.Merge(spec, seen(fmt.Sprint("a", i+1), i+1))
	}
	require.Len(t, spec.Children, v1alpha1.MaxChildren)
	assert.Equal(t, 100-v1alpha1.MaxChildren, dropped)
	assert.EqualValues(t, 100, spec.Count)
	assert.Equal(t, []string{"a0", "a7", "a92", "a99"},
		[]string{spec.Children[0].Name, spec.Children[7].Name, spec.Children[8].Name, spec.Children[15].Name})
}

func TestFromEvent(t *testing.T) {
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}, InvolvedObject: corev1.ObjectReference{Namespace: "shop"},
		Message: webRefused, ReportingController: "widget", EventTime: metav1.NewMicroTime(time.Unix(10, 0)),
		Series: &corev1.EventSeries{LastObservedTime: metav1.NewMicroTime(time.Unix(20, 0))},
	}
	reports := denial.FromEvent(event)
	require.Len(t, reports, 1)
	assert.Equal(t, "widget", reports[0].Reporter)
	assert.Equal(t, time.Unix(20, 0), reports[0].Time)

	event.InvolvedObject.Namespace = "ops"
	assert.Empty(t, denial.FromEvent(event), "an Event must not speak for another namespace")
}
