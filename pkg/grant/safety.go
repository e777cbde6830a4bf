package grant

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Safety is the safety rule's answer: a reason of the NeedsApproval condition, and its message.
type Safety struct {
	Reason, Message string
}

// Automatic reports whether the permission may be granted unasked.
func (s Safety) Automatic() bool { return s.Reason == v1alpha1.ReasonAddsNoPower }

// Condition returns the answer as the NeedsApproval condition.
func (s Safety) Condition() metav1.Condition {
	condition := metav1.Condition{
		Type: v1alpha1.ConditionNeedsApproval, Status: metav1.ConditionTrue, Reason: s.Reason, Message: s.Message,
	}
	if s.Automatic() {
		condition.Status = metav1.ConditionFalse
	}
	return condition
}

// Equivalent returns what the account must already be allowed for a finalizers grant to add no
// power: whoever can change every object of a kind can hold up its deletion with a finalizer.
func Equivalent(spec v1alpha1.RemediationSpec) access.Request {
	return access.Change(spec.Permission.Target(), spec.Namespace)
}

// Assess applies the safety rule. hasEquivalent is the answer to Equivalent, and platform says
// whether the account's namespace is the platform's.
func Assess(spec v1alpha1.RemediationSpec, hasEquivalent, platform bool) Safety {
	account, target, where := spec.ServiceAccount, spec.Permission.Target(), Where(spec)
	switch {
	case spec.Permission.Verb == v1alpha1.VerbDelete:
		return Safety{v1alpha1.ReasonAllowsDelete, fmt.Sprintf(
			"This adds power: it lets %s delete %d named %s %s.", account, len(spec.Permission.ResourceNames), target, where)}
	case !hasEquivalent:
		return Safety{v1alpha1.ReasonAddsPower, fmt.Sprintf(
			"This adds power: %s cannot update or patch all %s %s, and could newly hold up their deletion.", account, target, where)}
	case platform:
		return Safety{v1alpha1.ReasonPlatformAccount, fmt.Sprintf(
			"This adds no power, but %s belongs to the platform, so a person decides.", account)}
	default:
		return Safety{v1alpha1.ReasonAddsNoPower, fmt.Sprintf(
			"This adds no power: %s can already change all %s %s, and so hold up their deletion.", account, target, where)}
	}
}

// Warning returns what an admin should know about the account before granting to it, or "".
func Warning(account v1alpha1.ServiceAccountReference) string {
	if account.Name != "default" {
		return ""
	}
	return fmt.Sprintf("%s is shared: every pod in %s that names no account of its own gets this permission too.",
		account, account.Namespace)
}
