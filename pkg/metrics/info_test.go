package metrics

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

func TestAFloodLeavesRoomForOtherTenants(t *testing.T) {
	var remediations []v1alpha1.Remediation
	var denials []v1alpha1.Denial
	add := func(tenant string, count int) {
		for i := range count {
			meta := metav1.ObjectMeta{
				Name: fmt.Sprint(tenant, "-", i), Labels: map[string]string{v1alpha1.SourceNamespaceLabel: tenant},
				CreationTimestamp: metav1.NewTime(time.Unix(int64(len(denials)/10), 0)),
			}
			remediations = append(remediations, v1alpha1.Remediation{
				ObjectMeta: meta, Spec: v1alpha1.RemediationSpec{
					ServiceAccount: v1alpha1.ServiceAccountReference{Namespace: tenant},
				},
				Status: v1alpha1.RemediationStatus{
					State: v1alpha1.StateProposed, Conditions: []metav1.Condition{{Type: "Granted"}},
				},
			})
			denials = append(denials, v1alpha1.Denial{
				ObjectMeta: meta, Spec: v1alpha1.DenialSpec{Namespace: tenant},
				Status: v1alpha1.DenialStatus{State: v1alpha1.DenialAmbiguous},
			})
		}
	}
	add("flood", 2000)
	add("busy", 300)
	add("quiet", 2)

	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		collectInfo(metrics, remediations, denials)
	}))
	families, err := registry.Gather()
	require.NoError(t, err)
	totals := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.Metric {
			for _, label := range metric.Label {
				if name := label.GetName(); label.GetValue() != "" &&
					(name == "account_namespace" || name == "target_namespace" || name == "kind") {
					totals[family.GetName()+" "+label.GetValue()] += metric.Gauge.GetValue()
				}
			}
		}
	}
	assert.Equal(t, map[string]float64{
		"ownerfix_remediation_info flood": 249, "ownerfix_remediation_info busy": 249, "ownerfix_remediation_info quiet": 2,
		"ownerfix_denial_info flood": 249, "ownerfix_denial_info busy": 249, "ownerfix_denial_info quiet": 2,
		"ownerfix_info_omitted Remediation": 1802, "ownerfix_info_omitted Denial": 1802,
	}, totals)

	first := fairShare(remediationSeries(remediations), maxInfoSeries)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(remediations), func(i, j int) {
		remediations[i], remediations[j] = remediations[j], remediations[i]
	})
	assert.Equal(t, first, fairShare(remediationSeries(remediations), maxInfoSeries), "the cache's order does not matter")
}
