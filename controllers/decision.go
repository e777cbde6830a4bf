package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// decisionReconciler removes spec.decision once the spec has changed again, as with a plain patch of
// spec.approval. ownerfix ignores such a record, but a reader of the YAML would credit the wrong person.
type decisionReconciler struct {
	reconciler
}

func setupDecisions(mgr manager.Manager, shared reconciler) error {
	return builder.ControllerManagedBy(mgr).Named("decision").
		For(&v1alpha1.Remediation{}, builder.WithPredicates(predicate.NewPredicateFuncs(func(object client.Object) bool {
			remediation, ok := object.(*v1alpha1.Remediation)
			return ok && hasStaleRecord(remediation)
		}))).
		Complete(&decisionReconciler{shared})
}

func (r *decisionReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	remediation := &v1alpha1.Remediation{}
	if err := r.client.Get(ctx, req.NamespacedName, remediation); err != nil || !hasStaleRecord(remediation) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	remediation.Spec.Decision = nil
	return result(0, client.IgnoreNotFound(r.client.Update(ctx, remediation)))
}

func hasStaleRecord(remediation *v1alpha1.Remediation) bool {
	return remediation.Spec.Decision != nil && remediation.RecordedDecision() == nil
}
