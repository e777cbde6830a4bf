package metrics

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

func TestADenialThatAwaitsItsFirstLookupCountsAsPending(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, v1alpha1.AddToScheme(scheme))
	cache := fake.NewClientBuilder().WithScheme(scheme)
	for name, state := range map[string]v1alpha1.DenialState{
		"no-status": "", "pending": v1alpha1.DenialPending, "fixed": v1alpha1.DenialFixed,
	} {
		cache.WithObjects(&v1alpha1.Denial{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.DenialStatus{State: state},
		})
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(States{Cache: cache.Build()})

	families, err := registry.Gather()
	require.NoError(t, err)
	byState := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.Metric {
			if count := metric.Gauge.GetValue(); family.GetName() == "ownerfix_denial_objects" && count > 0 {
				byState[metric.Label[0].GetValue()] = count
			}
		}
	}
	assert.Equal(t, map[string]float64{"Pending": 2, "Fixed": 1}, byState)
}
