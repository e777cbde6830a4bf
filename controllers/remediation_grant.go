package controllers

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/metrics"
)

// retryRefusedAfter is the pause before a grant that the API server refused is tried again.
const retryRefusedAfter = 15 * time.Second

// gatherFacts reads what the decision depends on, and notes the account's current UID in the status.
// The caches answer while nothing changes, but a new automatic grant needs the API server's own yes.
func (c *remediationCase) gatherFacts(ctx context.Context) (grant.Facts, error) {
	cached, err := c.readFacts(ctx, c.stored)
	facts, spec := cached.Facts, c.stored.Spec
	c.remediation.Status.ServiceAccountUID = cached.accountUID
	c.lookAgainAt(cached.changesAt)
	if err != nil || facts.Held == v1alpha1.ReasonAutomatic || grant.Decide(facts).Reason != v1alpha1.ReasonAutomatic {
		return facts, err
	}
	confirmed, err := c.live.Reviewer().Allows(ctx, spec.ServiceAccount, grant.Equivalent(spec))
	if !confirmed {
		facts.Safety = grant.Assess(spec, false, false)
		c.askAgainLater(c.stored.CreationTimestamp.Time)
	}
	return facts, err
}

// carryOut makes RBAC match the decision. If the API server refuses the grant, that is one more fact
// to decide on.
func (c *remediationCase) carryOut(ctx context.Context, facts grant.Facts) (grant.Decision, error) {
	decision := grant.Decide(facts)
	if decision.Action == grant.Ensure {
		err := c.ensureGrant(ctx, facts.Held != "")
		if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) {
			if !decision.LapsedAt.IsZero() {
				c.lookAgainAt(decision.LapsedAt.Add(facts.Grace))
			}
			return decision, err
		}
		facts.WriteRefused = err.Error()
		decision = grant.Decide(facts)
	}
	if decision.Action == grant.Leave {
		return decision, c.awaitIndex(ctx)
	}
	err := c.removeGrant(ctx, c.stored, decision.Reason)
	switch decision.Reason {
	case v1alpha1.ReasonWriteRefused:
		// The other obstacles are watched, so nothing is retried while they last.
		c.wait = sooner(c.wait, retryRefusedAfter)
		fallthrough
	case v1alpha1.ReasonPermissionMissing, v1alpha1.ReasonBindingRestricted:
		// What keeps half of a grant from being written may keep the other half from being removed.
		if apierrors.IsForbidden(err) {
			err = nil
		}
	}
	return decision, err
}

// awaitIndex schedules another pass if an admin has just written the grant. The access index may learn of
// that later than this reconciler, and its listeners are not told of changes to grants.
func (c *remediationCase) awaitIndex(ctx context.Context) error {
	role, binding := grant.Live(c.stored)
	for _, object := range []client.Object{role, binding} {
		if err := c.live.Cache().Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		if changed := access.LastChange(object); c.clock.Since(changed) < retryRefusedAfter {
			c.askAgainLater(changed)
		}
	}
	return nil
}

// ensureGrant makes the role right before it binds it.
func (c *remediationCase) ensureGrant(ctx context.Context, held bool) error {
	role, binding := grant.Live(c.stored)
	restored := false
	for _, wanted := range []client.Object{role, binding} {
		written, err := c.ensureObject(ctx, wanted)
		if err != nil {
			return err
		}
		restored = restored || (written && held)
	}
	if restored {
		// Refusals from while it was broken say nothing about the guess.
		c.remediation.Status.AllowedAt = nil
		c.record(c.stored, corev1.EventTypeWarning, "Restored",
			"The grant was edited or deleted, and is restored. To remove it, reject the Remediation.")
	}
	return nil
}

// ensureObject reports whether it had to write.
func (c *remediationCase) ensureObject(ctx context.Context, wanted client.Object) (bool, error) {
	found, _ := reflect.New(reflect.TypeOf(wanted).Elem()).Interface().(client.Object)
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(wanted), found); apierrors.IsNotFound(err) {
		return true, c.client.Create(ctx, wanted)
	} else if err != nil {
		return false, err
	}
	have, want := contentOf(found), contentOf(wanted)
	switch {
	case equality.Semantic.DeepEqual(have, want) &&
		equality.Semantic.DeepEqual(found.GetOwnerReferences(), wanted.GetOwnerReferences()):
		return false, nil
	case have.RoleRef != want.RoleRef:
		// A roleRef is immutable.
		if err := c.client.Delete(ctx, found); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		return true, c.client.Create(ctx, wanted)
	default:
		wanted.SetResourceVersion(found.GetResourceVersion())
		return true, c.client.Update(ctx, wanted)
	}
}

// content is all that decides what a role or binding of either scope gives.
type content struct {
	Labels      map[string]string
	Rules       []rbacv1.PolicyRule
	Aggregation *rbacv1.AggregationRule
	RoleRef     rbacv1.RoleRef
	Subjects    []rbacv1.Subject
}

func contentOf(object client.Object) content {
	found := content{Labels: object.GetLabels()}
	switch o := object.(type) {
	case *rbacv1.Role:
		found.Rules = o.Rules
	case *rbacv1.ClusterRole:
		found.Rules, found.Aggregation = o.Rules, o.AggregationRule
	case *rbacv1.RoleBinding:
		found.RoleRef, found.Subjects = o.RoleRef, o.Subjects
	case *rbacv1.ClusterRoleBinding:
		found.RoleRef, found.Subjects = o.RoleRef, o.Subjects
	}
	return found
}

// removeGrant deletes the bindings and then the roles that carry a Remediation's name, wherever they are.
// judged is the Remediation as the cache had it, or only its name if the cache had none.
func (r *remediationReconciler) removeGrant(ctx context.Context, judged *v1alpha1.Remediation, reason string) error {
	bindings, bindingsErr := r.listGrant(ctx, judged.Name, &rbacv1.RoleBindingList{}, &rbacv1.ClusterRoleBindingList{})
	roles, rolesErr := r.listGrant(ctx, judged.Name, &rbacv1.RoleList{}, &rbacv1.ClusterRoleList{})
	if err := errors.Join(bindingsErr, rolesErr); err != nil || len(bindings)+len(roles) == 0 {
		return err
	}
	// An admin's grant of delete can reach the cache before its approval, and ownerfix could not restore it.
	// The approval brings the Remediation back here when it arrives.
	if outdated, err := r.isOutdated(ctx, judged); outdated || err != nil {
		return err
	}
	bindings, err := r.deleteAll(ctx, bindings)
	if err != nil {
		return err
	}
	roles, err = r.deleteAll(ctx, roles)
	if len(bindings) > 0 {
		metrics.GrantsWithdrawn.WithLabelValues(reason).Inc()
		logDecision(ctx, "Withdrew a grant", grantedBy(append(bindings, roles...)), reason)
	}
	return err
}

// isOutdated reports whether the API server has a newer Remediation of that name, or a newer spec.
func (r *remediationReconciler) isOutdated(ctx context.Context, cached *v1alpha1.Remediation) (bool, error) {
	var current v1alpha1.Remediation
	if err := r.apiServer.Get(ctx, client.ObjectKeyFromObject(cached), &current); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return current.UID != cached.UID || current.Generation != cached.Generation, nil
}

// grantedBy reads a grant's objects back, for the log. Their Remediation may be gone.
func grantedBy(objects []client.Object) (spec v1alpha1.RemediationSpec) {
	for _, object := range objects {
		spec.Namespace = object.GetNamespace()
		found := contentOf(object)
		for _, subject := range found.Subjects {
			spec.ServiceAccount = access.Account{Namespace: subject.Namespace, Name: subject.Name}
		}
		for _, rule := range found.Rules {
			spec.Permission = v1alpha1.Permission{
				Verb: strings.Join(rule.Verbs, ","), Group: strings.Join(rule.APIGroups, ","),
				Resource: strings.Join(rule.Resources, ","),
			}
		}
	}
	return spec
}

// listGrant returns the cached objects that carry a Remediation's name. One that the cache has yet to see
// brings the Remediation back here when it arrives.
func (r *remediationReconciler) listGrant(
	ctx context.Context, remediation string, lists ...client.ObjectList,
) (found []client.Object, err error) {
	for _, list := range lists {
		objects, listErr := r.listCached(ctx, list, client.MatchingFields{byRemediation: remediation})
		found, err = append(found, objects...), errors.Join(err, listErr)
	}
	return found, err
}

// deleteAll returns the objects that were still there to delete.
func (r *remediationReconciler) deleteAll(ctx context.Context, objects []client.Object) ([]client.Object, error) {
	var deleted []client.Object
	for _, object := range objects {
		if err := r.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); err == nil {
			deleted = append(deleted, object)
		} else if !apierrors.IsNotFound(err) {
			return deleted, err
		}
	}
	return deleted, nil
}
