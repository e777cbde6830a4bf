package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/attribution"
	"github.com/ownerfix/ownerfix/pkg/flood"
	"github.com/ownerfix/ownerfix/pkg/hypothesis"
	"github.com/ownerfix/ownerfix/pkg/source"
	"github.com/ownerfix/ownerfix/pkg/source/witness"
)

// statusChangeDelay lets one pass take in several changes to Remediations' status. Each pass reads all of the
// account's objects, and no such change is urgent.
const statusChangeDelay = 500 * time.Millisecond

// accountReconciler fetches one account's Denials and Remediations, and writes what hypothesis.Step
// makes of them. Its keys are those of requesterOf.
type accountReconciler struct {
	reconciler
	remediations *flood.Quota
	// lookups meters the API requests that attribution makes for each tenant.
	lookups *flood.Budget
}

func setupAccounts(ctx context.Context, mgr manager.Manager, shared reconciler) error {
	quota, err := flood.Stored(ctx, shared.live, &v1alpha1.Remediation{})
	if err != nil {
		return err
	}
	r := &accountReconciler{reconciler: shared, remediations: quota, lookups: &flood.Budget{PerSecond: 100, Burst: 10000}}
	requester := func(_ context.Context, d *v1alpha1.Denial) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: requesterOf(d)}}
	}
	// A worker spends its time waiting for lookups, and accounts whose lookups hang must leave some for the rest.
	return builder.ControllerManagedBy(mgr).Named("denial").
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &v1alpha1.Denial{},
			handler.TypedEnqueueRequestsFromMapFunc(requester),
			predicate.TypedGenerationChangedPredicate[*v1alpha1.Denial]{})).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &v1alpha1.Remediation{}, remediationChanges())).
		WithOptions(busyController(64)).
		Complete(r)
}

func remediationChanges() handler.TypedFuncs[*v1alpha1.Remediation, reconcile.Request] {
	enqueue := func(queue requestQueue, r *v1alpha1.Remediation, after time.Duration) {
		queue.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey(r.Spec.ServiceAccount)}, after)
	}
	return handler.TypedFuncs[*v1alpha1.Remediation, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*v1alpha1.Remediation], queue requestQueue) {
			enqueue(queue, e.Object, statusChangeDelay)
		},
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*v1alpha1.Remediation], queue requestQueue) {
			if e.ObjectOld.Generation != e.ObjectNew.Generation || e.ObjectNew.IsWithdrawn() {
				enqueue(queue, e.ObjectNew, 0)
			} else {
				enqueue(queue, e.ObjectNew, statusChangeDelay)
			}
		},
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*v1alpha1.Remediation], queue requestQueue) {
			enqueue(queue, e.Object, 0)
		},
	}
}

func (r *accountReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.platform.Wait(ctx); err != nil {
		return reconcile.Result{}, err
	}
	account, err := r.fetch(ctx, req.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	attributor := attribution.Attributor{Cluster: r.live, Settle: r.options.Settle, Scope: r.live.Policy().Scope}
	judge := r.judge(ctx, attributor)
	plan := judge.Step(account, r.clock.Now())

	var askAgain time.Duration
	if len(plan.Questions) > 0 {
		if account.Ranked, askAgain, err = r.answer(ctx, attributor, plan.Questions); err != nil {
			return reconcile.Result{}, err
		}
		plan = judge.Step(account, r.clock.Now())
	}
	if len(plan.Questions) > 0 {
		askAgain = max(askAgain, time.Millisecond)
	}
	awaitRoom, err := r.write(ctx, account, plan)
	return result(sooner(plan.Again, sooner(askAgain, awaitRoom)), err)
}

// fetch returns the cache's own objects, which must not be changed, in an order that does not vary.
func (r *accountReconciler) fetch(ctx context.Context, requester client.ObjectKey) (hypothesis.Account, error) {
	var denials v1alpha1.DenialList
	var remediations v1alpha1.RemediationList
	ofRequester := client.MatchingFields{byRequester: requester.String()}
	if err := r.client.List(ctx, &denials, ofRequester, noCopy); err != nil {
		return hypothesis.Account{}, err
	}
	if err := r.client.List(ctx, &remediations, ofAccount(access.Account(requester)), noCopy); err != nil {
		return hypothesis.Account{}, err
	}
	slices.SortFunc(denials.Items, func(a, b v1alpha1.Denial) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(remediations.Items, func(a, b v1alpha1.Remediation) int { return cmp.Compare(a.Name, b.Name) })
	return hypothesis.Account{Denials: denials.Items, Remediations: remediations.Items}, nil
}

func (r *accountReconciler) judge(ctx context.Context, attributor attribution.Attributor) hypothesis.Judge {
	judge := hypothesis.Judge{
		Timing: r.timing(), Retention: source.Retention, Wants: attributor.Remediations,
		IsAutomatic: func(spec v1alpha1.RemediationSpec) bool { return r.wouldGrant(ctx, spec) },
		IsNamespaced: func(resource v1alpha1.GroupResource) bool {
			kind, _ := r.live.Kinds().ByResource(resource)
			return kind.Namespaced
		},
	}
	if r.witness.Sees() {
		judge.HeadStart = witness.HeadStart
	}
	return judge
}
