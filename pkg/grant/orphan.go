package grant

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Orphaned says what becomes of a Remediation whose account or namespace has gone.
type Orphaned int

const (
	// NotOrphaned leaves the Remediation to Decide.
	NotOrphaned Orphaned = iota
	// DeleteOrphan is for what ownerfix wrote.
	DeleteOrphan
	// ResetOrphan is for what a person wrote or rejected: it stays, without its grant and its approval.
	ResetOrphan
)

// IfOrphaned returns what becomes of the Remediation. accountUID is that of the account which now has its name, or "".
func IfOrphaned(r *v1alpha1.Remediation, accountUID types.UID, namespaceMissing bool) Orphaned {
	accountGone := r.Status.ServiceAccountUID != "" && r.Status.ServiceAccountUID != accountUID
	switch {
	case r.Confidence() != "" && r.Spec.Approval != v1alpha1.Rejected && (accountGone || namespaceMissing):
		return DeleteOrphan
	case accountGone:
		return ResetOrphan
	default:
		return NotOrphaned
	}
}
