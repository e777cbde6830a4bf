package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/cluster"
	"github.com/ownerfix/ownerfix/pkg/gitops"
)

// forgeTimeout bounds one pass's requests. What it leaves undone is done by the next.
const forgeTimeout = 5 * time.Minute

// pullRequestReconciler has one key, the policy's, since the limit on open pull requests spans all
// Remediations. It has a queue and a worker of its own, so that no forge can delay a grant.
type pullRequestReconciler struct {
	reconciler
	syncer *gitops.Syncer
}

func setupPullRequests(mgr manager.Manager, shared reconciler) error {
	period := shared.options.GitPoll
	syncer := &gitops.Syncer{CredentialsDir: shared.options.GitCredentials, Period: period, Clock: shared.clock}
	r := &pullRequestReconciler{shared, syncer}
	// A short wait gathers a burst of Remediations, and their evidence, into one push.
	soon := func(queue requestQueue) { queue.AddAfter(request(v1alpha1.PolicyName), period/10) }
	backOff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](period/10, period)
	return builder.ControllerManagedBy(mgr).Named("pullrequest").
		For(&v1alpha1.RemediationPolicy{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.Remediation{}, handler.Funcs{
			CreateFunc: func(_ context.Context, _ event.CreateEvent, queue requestQueue) { soon(queue) },
			UpdateFunc: func(_ context.Context, _ event.UpdateEvent, queue requestQueue) { soon(queue) },
			DeleteFunc: func(_ context.Context, _ event.DeleteEvent, queue requestQueue) { soon(queue) },
		}).
		WithOptions(controller.Options{RateLimiter: backOff}).
		Complete(r)
}

func (r *pullRequestReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.platform.Wait(ctx); err != nil {
		return reconcile.Result{}, err
	}
	var policy v1alpha1.RemediationPolicy
	var remediations v1alpha1.RemediationList
	if err := errors.Join(
		client.IgnoreNotFound(r.client.Get(ctx, req.NamespacedName, &policy)),
		r.client.List(ctx, &remediations, client.UnsafeDisableDeepCopy),
	); err != nil {
		return reconcile.Result{}, err
	}

	// Without Git, the empty outcome clears every status.
	var outcome gitops.Result
	if policy.Spec.Git == nil {
		r.syncer.Close()
	} else {
		target, err := r.target(ctx, &policy)
		if err != nil {
			return reconcile.Result{}, err
		}
		proposals, err := r.proposals(ctx, remediations.Items)
		if err != nil {
			return reconcile.Result{}, err
		}
		// The reconciler's own logger has a "namespace" already, the empty one of the policy.
		decisions := log.Log.WithName("decision").WithValues("reconcileID", controller.ReconcileIDFromContext(ctx))
		bounded, cancel := context.WithTimeout(log.IntoContext(ctx, decisions), forgeTimeout)
		defer cancel()
		outcome = r.syncer.SyncWithNamespaces(bounded, target, proposals, func(name string) bool {
			return !apierrors.IsNotFound(r.client.Get(ctx, client.ObjectKey{Name: name}, cluster.NamespaceMetadata()))
		})
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil
	}
	return result(outcome.Wait, errors.Join(
		r.writeStatuses(ctx, remediations.Items, outcome.Statuses), r.writeGitReady(ctx, &policy, outcome.Failure)))
}

func (r *pullRequestReconciler) target(ctx context.Context, policy *v1alpha1.RemediationPolicy) (gitops.Target, error) {
	system := cluster.NamespaceMetadata()
	if err := r.client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return gitops.Target{}, fmt.Errorf("naming the cluster: %w", err)
	}
	// The file comes from a ConfigMap that only OpenShift fills.
	trusted, err := os.ReadFile(r.options.TrustedCA)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return gitops.Target{}, fmt.Errorf("reading the cluster's trusted CAs: %w", err)
	}
	target := gitops.Target{Spec: *policy.Spec.Git, Identity: r.platform.Identity()}
	target.Network.CA, target.Network.Proxy = string(trusted), r.platform.Proxy()
	target.Spec.ClusterName = cmp.Or(target.Spec.ClusterName, fmt.Sprintf("%.8s", system.UID))
	return target, nil
}

func (r *pullRequestReconciler) proposals(
	ctx context.Context, remediations []v1alpha1.Remediation,
) ([]*gitops.Proposal, error) {
	var denials v1alpha1.DenialList
	var clusterRoles rbacv1.ClusterRoleList
	for _, list := range []client.ObjectList{&denials, &clusterRoles} {
		if err := r.live.Cache().List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	aggregated := aggregatedRoles(clusterRoles.Items)
	proposals := gitops.Gather(remediations, denials.Items, r.live.Mode)
	for _, proposal := range proposals {
		if len(proposal.Needed) == 0 {
			continue
		}
		proposal.OwnRoles = r.live.Access().OwnRoles(proposal.Account)
		for _, name := range aggregated {
			delete(proposal.OwnRoles, types.NamespacedName{Name: name})
		}
	}
	return proposals, nil
}

// aggregatedRoles names the ClusterRoles whose rules are copied into another, and so reach its subjects too.
func aggregatedRoles(roles []rbacv1.ClusterRole) (names []string) {
	var selectors []labels.Selector
	for i := range roles {
		if roles[i].AggregationRule == nil {
			continue
		}
		for _, written := range roles[i].AggregationRule.ClusterRoleSelectors {
			if selector, err := metav1.LabelSelectorAsSelector(&written); err == nil {
				selectors = append(selectors, selector)
			}
		}
	}
	for i := range roles {
		if slices.ContainsFunc(selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(roles[i].Labels)) }) {
			names = append(names, roles[i].Name)
		}
	}
	return names
}
