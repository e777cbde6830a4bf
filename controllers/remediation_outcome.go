package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/hypothesis"
	"github.com/ownerfix/ownerfix/pkg/restart"
	"github.com/ownerfix/ownerfix/pkg/source"
)

const (
	// An access review that says no is repeated at growing intervals between these. The API server may
	// not have taken the RBAC in yet, or another authorizer may deny the account for good.
	firstReview   = 250 * time.Millisecond
	slowestReview = 10 * time.Minute
	// The children are looked for at growing intervals between these.
	firstRecoveryCheck   = 2 * time.Second
	slowestRecoveryCheck = 2 * time.Minute
)

// askAgainLater schedules the next access review, for a permission that RBAC has given since that time.
func (c *remediationCase) askAgainLater(since time.Time) {
	c.wait = sooner(c.wait, reviewPause(c.clock.Since(since)))
}

func reviewPause(waited time.Duration) time.Duration {
	return min(max(waited/2, firstReview), slowestReview)
}

// checkAllowed keeps the time at which the API server first said yes. The settle time counts from then.
func (c *remediationCase) checkAllowed(ctx context.Context, decision grant.Decision) error {
	status, spec := &c.remediation.Status, c.stored.Spec
	if decision.State != v1alpha1.StateGranted && decision.State != v1alpha1.StateCovered {
		status.AllowedAt = nil
		return nil
	}
	if status.AllowedAt != nil {
		return nil
	}
	for _, request := range grant.Requests(spec) {
		if allowed, err := c.live.Reviewer().Allows(ctx, spec.ServiceAccount, request); !allowed {
			var since time.Time
			for _, allowance := range c.live.Access().Allowances(spec.ServiceAccount, request) {
				since = allowance.Since.Add(time.Second)
			}
			if since.IsZero() {
				since = c.clock.Now()
			}
			c.askAgainLater(since)
			return err
		}
	}
	status.AllowedAt = new(c.now())
	return nil
}

// checkRecovered sets the Recovered condition, and returns it.
func (c *remediationCase) checkRecovered(
	ctx context.Context, facts grant.Facts, decision grant.Decision, refusals []v1alpha1.Sightings,
) hypothesis.Recovery {
	recovery := hypothesis.NotAllowed(decision.State, facts.Covered)
	if c.remediation.Status.AllowedAt != nil {
		recovery = c.timing().Recovery(c.gatherAftermath(ctx, refusals), c.clock.Now())
		c.lookAgainAt(recovery.ChangesAt)
	}
	grant.SetCondition(c.remediation, c.clock.Now(), metav1.Condition{
		Type: v1alpha1.ConditionRecovered, Status: recovery.Status, Reason: recovery.Reason, Message: recovery.Message,
	})
	return recovery
}

// gatherAftermath looks for signs that the operator has retried: a new pod, or the child itself.
func (c *remediationCase) gatherAftermath(ctx context.Context, refusals []v1alpha1.Sightings) hypothesis.Aftermath {
	status := &c.remediation.Status
	aftermath := hypothesis.Aftermath{
		AllowedAt: status.AllowedAt.Time, Refusals: refusals, HasEvidence: len(status.Evidence) > 0,
		Earlier: c.stored.Status.Condition(v1alpha1.ConditionRecovered),
	}
	if aftermath.Earlier.Reason == v1alpha1.ReasonChildExists || !aftermath.HasEvidence {
		return aftermath
	}
	aftermath.FreshStart = hypothesis.FreshStart(c.runningPods(), restart.RefusedPods(c.remediation), aftermath.AllowedAt)
	allowedFor := c.clock.Since(aftermath.AllowedAt)
	isOver := aftermath.Earlier.Status == metav1.ConditionTrue
	if aftermath.Earlier.Reason != v1alpha1.ReasonPrevented && (!isOver || allowedFor < source.Retention) {
		c.wait = sooner(c.wait, min(max(allowedFor/4, firstRecoveryCheck), slowestRecoveryCheck))
	}
	for _, e := range status.Evidence {
		kind, _ := c.live.Kinds().ByResource(e.ChildResource)
		if !kind.HasStatus || e.ChildName == "" || (kind.Namespaced && e.ChildNamespace == "") {
			continue
		}
		// A child that is not found by a generated name may exist by another.
		isAbsent := denial.BaseName(e.ChildName) == e.ChildName
		if allowedFor >= firstRecoveryCheck && aftermath.Earlier.Reason != v1alpha1.ReasonPrevented {
			child, err := c.live.Lookup(ctx, kind, kind.Scope(e.ChildNamespace), e.ChildName)
			if err != nil {
				aftermath.Unchecked, isAbsent = err.Error(), false
			} else if child != nil && c.hasOwner(child) {
				aftermath.Written = fmt.Sprintf("%s %q", e.ChildResource, e.ChildName)
				break
			}
		}
		aftermath.ChildAbsent = aftermath.ChildAbsent || isAbsent
	}
	return aftermath
}

// hasOwner reports whether the child has the owner that the permission was for.
func (c *remediationCase) hasOwner(child *metav1.ObjectMeta) bool {
	permission := c.stored.Spec.Permission
	return slices.ContainsFunc(child.OwnerReferences, func(ref metav1.OwnerReference) bool {
		owner, _ := c.live.Kinds().ByKind(ref.APIVersion, ref.Kind)
		return permission.Verb == v1alpha1.VerbDelete || (denial.Blocks(ref) && owner.GroupResource == permission.Target())
	})
}

func (c *remediationCase) runningPods() (pods []hypothesis.Pod) {
	for _, pod := range c.live.Pods(c.stored.Spec.ServiceAccount) {
		if !pod.Ended {
			pods = append(pods, hypothesis.Pod{
				Name: pod.Name, Created: pod.CreationTimestamp.Time, Started: len(pod.Containers) > 0,
			})
		}
	}
	return pods
}
