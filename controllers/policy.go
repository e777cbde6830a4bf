package controllers

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	grantconfig "github.com/ownerfix/ownerfix/config/grant"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/policy"
)

// policyReconciler says in the policy's status which cluster this is, and whether the policy can be
// carried out.
type policyReconciler struct {
	reconciler
}

func setupPolicy(mgr manager.Manager, shared reconciler) error {
	r := &policyReconciler{shared}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.RemediationPolicy{}).WatchesRawSource(source.Func(r.viewChanges)).Complete(r)
}

// viewChanges also holds the reconciler back until the view is whole.
func (r *policyReconciler) viewChanges(ctx context.Context, queue requestQueue) error {
	if err := r.platform.Wait(ctx); err != nil {
		return err
	}
	enqueue := func() { queue.Add(request(v1alpha1.PolicyName)) }
	r.permission.onChange(enqueue)
	r.witness.OnHealthChange(enqueue)
	r.platform.OnChange(func(string) { enqueue() })
	return nil
}

func (r *policyReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	stored := &v1alpha1.RemediationPolicy{}
	if err := r.client.Get(ctx, req.NamespacedName, stored); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	updated, permitted := stored.DeepCopy(), r.permission.held()
	updated.Status.Cluster = r.platform.Identity()
	setCanGrant(updated, permitted, r.options.Namespace)
	setReady(updated, permitted)
	if health, on := r.witness.Health(); on {
		health.ObservedGeneration = updated.Generation
		meta.SetStatusCondition(&updated.Status.Conditions, health)
	} else {
		meta.RemoveStatusCondition(&updated.Status.Conditions, v1alpha1.ConditionWitnessReady)
	}
	if equality.Semantic.DeepEqual(stored.Status, updated.Status) {
		return reconcile.Result{}, nil
	}
	return result(0, client.IgnoreNotFound(r.client.Status().Update(ctx, updated)))
}

func setCanGrant(p *v1alpha1.RemediationPolicy, permitted bool, namespace string) {
	canGrant := metav1.Condition{
		Type: v1alpha1.ConditionCanGrant, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonPermitted,
		Message: "ownerfix may write grants.", ObservedGeneration: p.Generation,
	}
	p.Status.GrantCommand = ""
	if !permitted {
		canGrant.Status, canGrant.Reason, canGrant.Message = metav1.ConditionFalse, v1alpha1.ReasonPermissionMissing, howToPermit
		p.Status.GrantCommand = grantconfig.Command(namespace)
	}
	meta.SetStatusCondition(&p.Status.Conditions, canGrant)
}

func setReady(p *v1alpha1.RemediationPolicy, permitted bool) {
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonValid,
		Message: "The policy is in force.", ObservedGeneration: p.Generation,
	}
	applies := p.Spec.Mode == v1alpha1.ModeApply ||
		slices.ContainsFunc(p.Spec.Rules, func(rule v1alpha1.PolicyRule) bool { return rule.Mode == v1alpha1.ModeApply })
	if err := policy.Validate(p.Spec); err != nil {
		ready.Status, ready.Reason = metav1.ConditionFalse, v1alpha1.ReasonInvalidRule
		ready.Message = "Accounts that reach this rule are in Propose mode until it is corrected: " + err.Error()
	} else if applies && !permitted {
		ready.Status, ready.Reason = metav1.ConditionFalse, v1alpha1.ReasonPermissionMissing
		ready.Message = "The policy asks for Apply, and Remediations are waiting instead. " + howToPermit
	}
	meta.SetStatusCondition(&p.Status.Conditions, ready)
}
