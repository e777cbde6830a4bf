// Package notice holds the Events that tell an application team, which may read only its own
// namespace, why its resource is stuck. It does no I/O.
package notice

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/grant"
)

// Reason is the Event's reason.
type Reason string

const (
	// Waiting means that the permission is known, and waits for an admin.
	Waiting Reason = "PermissionMissing"
	// Unknown means that ownerfix cannot name a permission, so an admin must look.
	Unknown Reason = "PermissionUnknown"
	// Rejected means that an admin said no.
	Rejected Reason = "PermissionRejected"
	// Fixed means that the account has the permission.
	Fixed Reason = "PermissionGranted"
	// Withdrawn means that an earlier notice no longer holds.
	Withdrawn Reason = "NoticeWithdrawn"
)

// controller is the Event's reportingController.
const controller = "ownerfix.io/notice"

// The Event's annotations.
const (
	subjectKey    = "ownerfix.io/subject"
	accountKey    = "ownerfix.io/account"
	permissionKey = "ownerfix.io/permission"
)

// Notice is what one namespace is told about one Remediation or Denial.
type Notice struct {
	Reason Reason
	// Subject is what an admin should look at: "remediations.ownerfix.io/NAME" or "denials.ownerfix.io/NAME".
	Subject string
	// Account is "namespace/name", or "" if it is not known.
	Account string
	// Permission is, for example, "update widgets.example.com/finalizers in namespace shop", or "" if it is not known.
	Permission string
	// Regarding is the stuck owner where that is known, and otherwise the child. It has the Event's namespace.
	Regarding corev1.ObjectReference
	// Message says all of this in sentences. It never quotes the refusal, which would be read as another one.
	Message string
}

// Event returns the notice as an Event. Equal notices get one name, so that a repeat renews the first.
func (n Notice) Event(instance string, now time.Time) *eventsv1.Event {
	eventType := corev1.EventTypeWarning
	if n.Reason == Fixed || n.Reason == Withdrawn {
		eventType = corev1.EventTypeNormal
	}
	about := n.Regarding
	name := grant.ObjectName("ownerfix", n.Subject, about.Kind, about.Name, string(about.UID), n.Message)
	return &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: n.Regarding.Namespace, Name: name,
			Annotations: map[string]string{subjectKey: n.Subject, accountKey: n.Account, permissionKey: n.Permission},
		},
		EventTime: metav1.NewMicroTime(now), ReportingController: controller, ReportingInstance: instance,
		Type: eventType, Reason: string(n.Reason), Action: "Notify", Regarding: n.Regarding, Note: n.Message,
	}
}

// Is reports whether the Event claims to be a notice.
func Is(event *corev1.Event) bool {
	return event.ReportingController == controller && event.Annotations[subjectKey] != ""
}

// Current returns the notices among the Events that still hold: the latest for each subject and object,
// unless it is withdrawn. Whoever may write Events in a namespace can forge one there, so a notice is
// text to show, and nothing to make RBAC from.
func Current(events []corev1.Event) []Notice {
	events = slices.DeleteFunc(slices.Clone(events), func(event corev1.Event) bool { return !Is(&event) })
	slices.SortStableFunc(events, func(a, b corev1.Event) int { return lastWritten(&a).Compare(lastWritten(&b)) })
	type place struct{ namespace, subject, kind, name string }
	latest := map[place]Notice{}
	for _, event := range events {
		about, subject := event.InvolvedObject, event.Annotations[subjectKey]
		latest[place{event.Namespace, subject, about.Kind, about.Name}] = Notice{
			Reason: Reason(event.Reason), Subject: subject, Regarding: about, Message: event.Message,
			Account: event.Annotations[accountKey], Permission: event.Annotations[permissionKey],
		}
	}
	maps.DeleteFunc(latest, func(_ place, n Notice) bool { return n.Reason == Withdrawn })
	return slices.SortedFunc(maps.Values(latest), compare)
}

func lastWritten(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return event.EventTime.Time
}

func compare(a, b Notice) int {
	return cmp.Or(cmp.Compare(a.Regarding.Namespace, b.Regarding.Namespace), cmp.Compare(a.Subject, b.Subject),
		cmp.Compare(a.Regarding.Kind, b.Regarding.Kind), cmp.Compare(a.Regarding.Name, b.Regarding.Name))
}
