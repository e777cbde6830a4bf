package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The bounds of the audit trail, as the schema enforces them.
const (
	MaxHistory        = 10
	MaxDecisionReason = 256
)

// NotRecorded stands for the name of whoever set spec.approval without a record.
const NotRecorded = "not recorded"

// DecisionRecord says who set spec.approval, when and why. The admission policy ownerfix-decisions
// refuses a record in any name but the requester's own.
type DecisionRecord struct {
	// By is the user who decided, as the API server knows them.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	By string `json:"by"`

	// At is when, by that user's clock.
	At metav1.Time `json:"at"`

	// Reason is why, in the user's words. Omitted, none was given.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`

	// Generation is the metadata.generation that the decision produced. A later change to the spec may
	// be someone else's, so the record then no longer counts, and the controller removes it.
	// +kubebuilder:validation:Minimum=1
	Generation int64 `json:"generation"`
}

// RecordedDecision returns the record of the current spec.approval, or nil if it has none.
func (r *Remediation) RecordedDecision() *DecisionRecord {
	if record := r.Spec.Decision; record != nil && r.Spec.Approval != "" && record.Generation == r.Generation {
		return record
	}
	return nil
}

// DecidedBy returns who set spec.approval, or NotRecorded. It returns "" while nobody has decided.
func (r *Remediation) DecidedBy() string {
	if record := r.RecordedDecision(); record != nil {
		return record.By
	}
	if r.Spec.Approval != "" {
		return NotRecorded
	}
	return ""
}

// HistoryEntry is one thing that happened to a Remediation: a decision, or a change of state.
type HistoryEntry struct {
	// Time is when it happened.
	Time metav1.Time `json:"time"`

	// Decision is what a person decided, or Cleared once spec.approval was removed. Omitted, the entry is a
	// change of state.
	// +optional
	// +kubebuilder:validation:Enum=Approved;Rejected;Cleared
	Decision string `json:"decision,omitempty"`

	// By is who decided, or "not recorded". Omitted, the entry is no approval or rejection.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	By string `json:"by,omitempty"`

	// State is the new state. Omitted, the entry is a decision.
	// +optional
	State RemediationState `json:"state,omitempty"`

	// Reason is the person's own for a decision, and the Granted condition's for a state.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}
