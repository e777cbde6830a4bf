package denial

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Report is a refusal together with what its source knows for itself. Every source ends in one.
type Report struct {
	Refusal
	Source v1alpha1.Source
	Time   time.Time
	// Live is false for backlog: what happened before the source began to watch.
	Live bool

	// Account is the requester, where the source knows it: a pod's own account, or a request's.
	Account *v1alpha1.ServiceAccountReference
	// Pod and Node say where a log line was written.
	Pod, Node string

	// Regarding is the object that an Event or a condition is about.
	Regarding *corev1.ObjectReference
	// Reporter is the component that an Event claims to come from.
	Reporter string

	// Request is set by the sources that see the write itself.
	Request *Request

	// Prevented marks the witness's second report of a write: it was held until it was allowed.
	Prevented bool

	// Origin is the tenant against whose limits the report counts.
	Origin string
}

// Request is what only the refused write itself can tell.
type Request struct {
	// User is the requester when that is no ServiceAccount.
	User string
	// Namespace is empty for a cluster-scoped child.
	Namespace string
	// Owners are those whose finalizers the requester may not update. Empty, they are unknown.
	Owners []v1alpha1.GroupResource
	// BlockingOwners are all that the request names, whether the requester may finalize them or not.
	BlockingOwners []v1alpha1.NamedOwner
}

// FromEvent returns the refusals in an Event, whichever of the two APIs wrote it.
func FromEvent(event *corev1.Event) []Report {
	refusals := Parse([]byte(event.Message))
	regarding := event.InvolvedObject
	// Whoever can write Events in one namespace must not speak for another.
	if len(refusals) == 0 || (regarding.Namespace != "" && regarding.Namespace != event.Namespace) {
		return nil
	}
	reporter := event.Source.Component
	if reporter == "" {
		reporter = event.ReportingController
	}
	reports := make([]Report, len(refusals))
	for i, refusal := range refusals {
		reports[i] = Report{
			Refusal: refusal, Source: v1alpha1.SourceEvent, Time: lastOccurrence(event),
			Regarding: &regarding, Reporter: reporter, Origin: event.Namespace,
		}
	}
	return reports
}

func lastOccurrence(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil && !event.Series.LastObservedTime.IsZero():
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	case !event.EventTime.IsZero():
		return event.EventTime.Time
	default:
		return event.CreationTimestamp.Time
	}
}
