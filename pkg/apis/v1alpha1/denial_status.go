package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DenialState says how far the search for a fix has come.
// +kubebuilder:validation:Enum=Pending;Ambiguous;Reported;Attributed;Dismissed;Fixed;Superseded
type DenialState string

const (
	// DenialPending means that the search for the owner goes on.
	DenialPending DenialState = "Pending"
	// DenialAmbiguous means that a person must choose the account, the owner or the namespace.
	DenialAmbiguous DenialState = "Ambiguous"
	// DenialReported means that no grant is right: the reference is wrong, or a user was refused.
	DenialReported DenialState = "Reported"
	// DenialAttributed means that a Remediation exists.
	DenialAttributed DenialState = "Attributed"
	// DenialDismissed means that its Remediation was deleted. A newer refusal brings it back.
	DenialDismissed DenialState = "Dismissed"
	// DenialFixed means that the account has gained the permission since it was refused.
	DenialFixed DenialState = "Fixed"
	// DenialSuperseded means that another Denial holds the witness's report of the same write.
	DenialSuperseded DenialState = "Superseded"
)

// DenialStates lists every state, those that most need attention first.
var DenialStates = []DenialState{
	DenialAmbiguous, DenialReported, DenialPending, DenialAttributed, DenialDismissed, DenialFixed, DenialSuperseded,
}

// DenialStatus is what ownerfix concluded.
type DenialStatus struct {
	// State is that of the child that most needs attention.
	// +optional
	State DenialState `json:"state,omitempty"`

	// Missing lists the permissions found missing, for the table.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Missing string `json:"missing,omitempty"`

	// NextStep says what to do.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	NextStep string `json:"nextStep,omitempty"`

	// Children holds the finding for each child.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Children []Finding `json:"children,omitempty"`
}

// Finding returns the conclusion about a child, or nil.
func (s *DenialStatus) Finding(child string) *Finding {
	for i := range s.Children {
		if s.Children[i].Child == child {
			return &s.Children[i]
		}
	}
	return nil
}

// Finding is the conclusion about one child.
type Finding struct {
	// Child is the child's name without a generated suffix.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Child string `json:"child,omitempty"`

	// State says how far the search has come.
	State DenialState `json:"state"`

	// Confidence says how the owners became known. Omitted, they are not.
	// +optional
	Confidence Confidence `json:"confidence,omitempty"`

	// Evidence gives the reason for the state in words.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Evidence string `json:"evidence,omitempty"`

	// Namespace is where the child belongs. Omitted, it is cluster-scoped or unknown.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Owners are the exact owners, or the current guess.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Owners []GroupResource `json:"owners,omitempty"`

	// Candidates are the kinds that could plausibly be the owner, likeliest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=12
	Candidates []Candidate `json:"candidates,omitempty"`

	// Unchecked says which evidence could not be looked up, and why. Omitted, all could.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Unchecked string `json:"unchecked,omitempty"`

	// Remediations are those that this child needs.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Remediations []RemediationReference `json:"remediations,omitempty"`

	// Disproved are the guesses that did not help, oldest first.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Disproved []Guess `json:"disproved,omitempty"`

	// DecidedAt is when this conclusion was reached.
	// +optional
	DecidedAt metav1.Time `json:"decidedAt,omitzero"`

	// ReviewAfter is the time after which one more refusal may overturn the conclusion, and so is
	// recorded at once.
	// +optional
	ReviewAfter *metav1.Time `json:"reviewAfter,omitempty"`
}

// Candidate is a kind that could be the owner.
type Candidate struct {
	GroupResource `json:",inline"`

	// Evidence says what speaks for it.
	// +kubebuilder:validation:MaxLength=1024
	Evidence string `json:"evidence"`

	// Strength says how much that counts. Omitted, it will not be guessed.
	// +optional
	Strength Strength `json:"strength,omitempty"`

	// Name is that of the object which fits the evidence. Omitted, none was found.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// Namespace is where the child belongs if this is its owner. Omitted, it is cluster-scoped or unknown.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// NeedsNamespace is true when it cannot be granted until a person says in which namespace.
	// +optional
	NeedsNamespace bool `json:"needsNamespace,omitempty"`
}

// Strength says how much the evidence for a candidate counts.
// +kubebuilder:validation:Enum=Strong;Fair;Weak
type Strength string

const (
	// Strong evidence points at the kind itself, and only other strong evidence rivals it.
	Strong Strength = "Strong"
	// Fair evidence is enough to act on, unless an owner of the account's other children fits too.
	Fair Strength = "Fair"
	// Weak evidence is enough only for a guess that the operator's next retry can disprove.
	Weak Strength = "Weak"
)

// Guess is a set of owners that was tried.
type Guess struct {
	// Owners were granted together.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Owners []GroupResource `json:"owners"`

	// Namespace is where the child was taken to belong. Omitted, it is cluster-scoped or unknown.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Remediations carried the guess.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Remediations []RemediationReference `json:"remediations,omitempty"`
}

// RemediationReference names a Remediation, and tells it from a later one of the same name.
type RemediationReference struct {
	// Name of the Remediation.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// UID tells it from a later one of the same name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	UID types.UID `json:"uid"`
}
