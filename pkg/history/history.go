// Package history keeps the short record, in a Remediation's status, of who decided and what followed.
package history

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// cleared is the decision of an entry that says spec.approval was removed.
const cleared = "Cleared"

// Update sets status.decidedBy, and appends the current decision and state to the history if they are new.
func Update(r *v1alpha1.Remediation, now metav1.Time) {
	status := &r.Status
	status.DecidedBy = r.DecidedBy()
	granted := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionGranted)
	// A Remediation from a release without history reached its state earlier, and the condition says when.
	if len(status.History) == 0 && granted != nil {
		now = granted.LastTransitionTime
	}
	if entry, isNew := newDecision(r, now); isNew {
		status.History = append(status.History, entry)
	}
	if granted != nil {
		last := latest(status.History, isState)
		if last.State != status.State || last.Reason != granted.Reason {
			status.History = append(status.History,
				v1alpha1.HistoryEntry{Time: now, State: status.State, Reason: granted.Reason})
		}
	}
	for len(status.History) > v1alpha1.MaxHistory {
		// The latest decision is never dropped, however often the state changes.
		oldest := 0
		if isDecision(status.History[0]) && !slices.ContainsFunc(status.History[1:], isDecision) {
			oldest = 1
		}
		status.History = slices.Delete(status.History, oldest, oldest+1)
	}
}

func newDecision(r *v1alpha1.Remediation, now metav1.Time) (entry v1alpha1.HistoryEntry, isNew bool) {
	last := latest(r.Status.History, isDecision)
	entry = v1alpha1.HistoryEntry{Time: now, Decision: string(r.Spec.Approval), By: r.DecidedBy()}
	switch record := r.RecordedDecision(); {
	case record != nil:
		entry.Time, entry.Reason = record.At, record.Reason
		return entry, !equality.Semantic.DeepEqual(last, entry)
	case r.Spec.Approval == "":
		entry.Decision = cleared
		return entry, last.Decision != "" && last.Decision != cleared
	default:
		return entry, last.Decision != entry.Decision || last.By != entry.By
	}
}

func isDecision(entry v1alpha1.HistoryEntry) bool { return entry.Decision != "" }
func isState(entry v1alpha1.HistoryEntry) bool    { return entry.Decision == "" }

// latest returns the zero entry if none matches.
func latest(entries []v1alpha1.HistoryEntry, matches func(v1alpha1.HistoryEntry) bool) v1alpha1.HistoryEntry {
	for _, entry := range slices.Backward(entries) {
		if matches(entry) {
			return entry
		}
	}
	return v1alpha1.HistoryEntry{}
}
