package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// SetConditions sets the policy's CanGrant and Ready conditions. permissionMissing says how to let ownerfix
// write RBAC, and is empty when it may.
func SetConditions(p *v1alpha1.RemediationPolicy, permissionMissing string) {
	set := func(conditionType string, status metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&p.Status.Conditions, metav1.Condition{
			Type: conditionType, Status: status, Reason: reason, Message: message, ObservedGeneration: p.Generation,
		})
	}
	if permissionMissing == "" {
		set(v1alpha1.ConditionCanGrant, metav1.ConditionTrue, v1alpha1.ReasonPermitted, "ownerfix may write grants.")
	} else {
		set(v1alpha1.ConditionCanGrant, metav1.ConditionFalse, v1alpha1.ReasonPermissionMissing, permissionMissing)
	}
	switch err := Validate(p.Spec); {
	case err != nil:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonInvalidRule,
			"Accounts that reach this rule are in Propose mode until it is corrected: "+err.Error())
	case permissionMissing != "" && asksForApply(p.Spec):
		set(v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonPermissionMissing,
			"The policy asks for Apply, and Remediations are waiting instead. "+permissionMissing)
	default:
		set(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonValid, "The policy is in force.")
	}
}

func asksForApply(spec v1alpha1.RemediationPolicySpec) bool {
	return spec.Mode == v1alpha1.ModeApply ||
		slices.ContainsFunc(spec.Rules, func(rule v1alpha1.PolicyRule) bool { return rule.Mode == v1alpha1.ModeApply })
}
