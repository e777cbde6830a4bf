// Package metrics declares ownerfix's metrics. Only the info metrics have labels that hold names; the others'
// have a small, fixed set of values. No label is named "namespace", which OpenShift's monitoring overwrites.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Limit is a bound at which something is dropped.
type Limit string

const (
	// LineLength counts log lines over 1 MiB.
	LineLength Limit = "line_length"
	// LogBytes counts the times that a container's log was closed for exceeding its byte budget.
	LogBytes Limit = "log_bytes"
	// LogRefusals counts a container's refusal lines beyond its budget.
	LogRefusals Limit = "log_refusals"
	// Children counts the children that a full Denial left out or pushed out.
	Children Limit = "children"
	// Denials counts refusals that found their namespace's or the cluster's share of Denials used up.
	Denials Limit = "denials"
	// Remediations is the same for Remediations, and for the names of one Delete.
	Remediations Limit = "remediations"
)

// Discard is why a refusal does not become a Denial.
type Discard string

const (
	// Echo means that the account could not have been refused, so the text only repeats another's refusal.
	Echo Discard = "echo"
	// UnknownChild means that the text names no stored resource.
	UnknownChild Discard = "unknown_child"
	// Ignored means that the policy ignores the account.
	Ignored Discard = "ignored"
)

// WithdrawnDeleted and WithdrawnDisproved join the reasons of the Granted condition as the reason
// for which a grant was withdrawn.
const (
	WithdrawnDeleted   = "Deleted"
	WithdrawnDisproved = "Disproved"
)

// The ways in which a container's log is read.
const (
	Followed = "follow"
	Polled   = "poll"
)

var (
	factory = promauto.With(ctrlmetrics.Registry)

	// Refusals counts the refusals that went into a Denial.
	Refusals = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "ownerfix_denials_total", Help: "Refusals seen, repeats included.",
	}, []string{"source", "variant"})

	// GrantsMade counts new grants, not restored ones.
	GrantsMade = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "ownerfix_grants_total", Help: "Grants made.",
	}, []string{"reason"})

	// GrantsWithdrawn counts the grants that were removed.
	GrantsWithdrawn = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "ownerfix_grants_withdrawn_total", Help: "Grants removed.",
	}, []string{"reason"})

	// TimeToGrant observes each new grant that has a refusal behind it.
	TimeToGrant = factory.NewHistogram(prometheus.HistogramOpts{
		Name: "ownerfix_time_to_grant_seconds", Help: "Time from a Remediation's first refusal to its grant.",
		Buckets: []float64{1, 2, 5, 15, 30, 60, 300, 1800, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600},
	})

	// LogStreams is the number of running containers whose logs are read.
	LogStreams = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ownerfix_log_streams", Help: "Running containers whose logs are followed or polled.",
	}, []string{"mode"})

	// LogErrors counts failed reads of a log.
	LogErrors = factory.NewCounter(prometheus.CounterOpts{
		Name: "ownerfix_log_errors_total", Help: "Reads of a container's log that failed.",
	})

	dropped = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "ownerfix_dropped_total", Help: "Things dropped at a limit.",
	}, []string{"limit"})

	discarded = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "ownerfix_discarded_total", Help: "Refusals that were read but call for no Denial.",
	}, []string{"reason"})
)

// Drop counts n things dropped at a limit.
func Drop(limit Limit, n int) { dropped.WithLabelValues(string(limit)).Add(float64(n)) }

// Discarded counts a refusal that calls for no Denial.
func Discarded(reason Discard) { discarded.WithLabelValues(string(reason)).Inc() }

// Every series starts at zero, or increase() would miss its first step.
func init() {
	for _, limit := range []Limit{LineLength, LogBytes, LogRefusals, Children, Denials, Remediations} {
		Drop(limit, 0)
	}
	for _, reason := range []Discard{Echo, UnknownChild, Ignored} {
		discarded.WithLabelValues(string(reason))
	}
	for _, source := range []v1alpha1.Source{v1alpha1.SourceLog, v1alpha1.SourceEvent, v1alpha1.SourceWitness} {
		for _, variant := range []v1alpha1.Variant{
			v1alpha1.VariantFinalizers, v1alpha1.VariantDelete, v1alpha1.VariantUnknownOwnerKind,
		} {
			Refusals.WithLabelValues(string(source), string(variant))
		}
	}
	for _, reason := range []string{v1alpha1.ReasonAutomatic, v1alpha1.ReasonApproved} {
		GrantsMade.WithLabelValues(reason)
	}
	for _, reason := range []string{
		WithdrawnDeleted, WithdrawnDisproved, v1alpha1.ReasonRejected, v1alpha1.ReasonCovered, v1alpha1.ReasonNeedsApproval,
	} {
		GrantsWithdrawn.WithLabelValues(reason)
	}
	for _, mode := range []string{Followed, Polled} {
		LogStreams.WithLabelValues(mode)
	}
}
