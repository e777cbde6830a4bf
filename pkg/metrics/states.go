package metrics

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

var (
	remediationsDesc = prometheus.NewDesc("ownerfix_remediations", "Remediations by state.", []string{"state"}, nil)
	denialsDesc      = prometheus.NewDesc("ownerfix_denial_objects", "Denials by state.", []string{"state"}, nil)
)

// States counts the stored objects at each scrape, so that the figures cannot drift.
type States struct {
	Cache client.Reader
}

// Describe implements prometheus.Collector.
func (States) Describe(descs chan<- *prometheus.Desc) {
	descs <- remediationsDesc
	descs <- waitingDesc
	descs <- allowedDesc
	descs <- denialsDesc
	descs <- remediationInfoDesc
	descs <- denialInfoDesc
	descs <- omittedDesc
	descs <- pullRequestsDesc
	descs <- notAppliedDesc
	descs <- gitFailingDesc
}

// Collect implements prometheus.Collector. It reports nothing until the cache has filled.
func (s States) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var remediations v1alpha1.RemediationList
	var denials v1alpha1.DenialList
	var policy v1alpha1.RemediationPolicy
	if err := errors.Join(
		s.Cache.List(ctx, &remediations, client.UnsafeDisableDeepCopy),
		s.Cache.List(ctx, &denials, client.UnsafeDisableDeepCopy),
		client.IgnoreNotFound(s.Cache.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &policy)),
	); err != nil {
		log.Log.Error(err, "Cannot count objects for the metrics")
		return
	}
	collectGit(metrics, remediations.Items, &policy)
	collectInfo(metrics, remediations.Items, denials.Items)
	count(metrics, remediationsDesc, v1alpha1.RemediationStates, remediations.Items,
		func(r *v1alpha1.Remediation) v1alpha1.RemediationState { return r.Status.State })
	count(metrics, waitingDesc, waitingReasons, remediations.Items, grantedReason)
	count(metrics, allowedDesc, outcomes, remediations.Items, outcome)
	// A Denial has no status until its first lookup, which in a flood can take minutes.
	count(metrics, denialsDesc, v1alpha1.DenialStates, denials.Items,
		func(d *v1alpha1.Denial) v1alpha1.DenialState { return cmp.Or(d.Status.State, v1alpha1.DenialPending) })
}

func count[Object v1alpha1.Remediation | v1alpha1.Denial, State ~string](
	metrics chan<- prometheus.Metric, desc *prometheus.Desc, states []State, objects []Object, stateOf func(*Object) State,
) {
	counts := map[State]float64{}
	for i := range objects {
		counts[stateOf(&objects[i])]++
	}
	for _, state := range states {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, counts[state], string(state))
	}
}
