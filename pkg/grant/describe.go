package grant

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// ReasonRBACUnknown is the reason of a NeedsApproval condition for which the files hold too little RBAC.
const ReasonRBACUnknown = "RBACUnknown"

// Describe fills in the status of a Remediation that no controller has seen: the safety rule's
// verdict, the warning and the upstream fix. rbacKnown is false when the index lacks the account's roles.
func Describe(r *v1alpha1.Remediation, index *access.Index, rbacKnown bool) {
	account := r.Spec.ServiceAccount
	safety := Assess(r.Spec, index.Allows(account, Equivalent(r.Spec)), IsPlatform(account.Namespace))
	condition := safety.Condition()
	if safety.Reason == v1alpha1.ReasonAddsPower && !rbacKnown {
		condition.Status, condition.Reason = metav1.ConditionUnknown, ReasonRBACUnknown
		condition.Message = "Without the account's RBAC, it is not known what this would add to its power."
	}
	r.Status.Conditions = []metav1.Condition{condition}
	r.Status.Warning, r.Status.UpstreamFix = Warning(account), UpstreamFix(r.Spec.Permission)
}
