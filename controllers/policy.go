package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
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
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.RemediationPolicy{}).
		WatchesRawSource(source.Func(r.viewChanges)).Complete(r)
}

// viewChanges enqueues the policy when what its status reports changes. It also delays the reconciler's
// start until the caches have filled.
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
	updated, permissionMissing := stored.DeepCopy(), ""
	updated.Status.Cluster, updated.Status.GrantCommand = r.platform.Identity(), ""
	if !r.permission.held() {
		permissionMissing, updated.Status.GrantCommand = howToPermit, grantconfig.Command(r.options.Namespace)
	}
	policy.SetConditions(updated, permissionMissing)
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
