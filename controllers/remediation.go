package controllers

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/history"
	"github.com/ownerfix/ownerfix/pkg/installer"
	"github.com/ownerfix/ownerfix/pkg/metrics"
)

// remediationReconciler keeps a Remediation's grant as grant.Decide wants it, and says so in its status.
type remediationReconciler struct {
	reconciler
	installers *installer.Finder
	// apiServer reads past the cache.
	apiServer client.Reader
}

// remediationCase is one pass over one Remediation.
type remediationCase struct {
	*remediationReconciler
	// stored is as it was read; remediation gathers the new status.
	stored, remediation *v1alpha1.Remediation
	// wait is how soon to look again, or zero.
	wait time.Duration
}

func (r *remediationReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.live.Wait(ctx); err != nil {
		return reconcile.Result{}, err
	}
	stored := &v1alpha1.Remediation{}
	if err := r.client.Get(ctx, req.NamespacedName, stored); apierrors.IsNotFound(err) {
		stored.Name = req.Name
		return result(0, r.removeGrant(ctx, stored, metrics.WithdrawnDeleted))
	} else if err != nil {
		return reconcile.Result{}, err
	}
	c := &remediationCase{remediationReconciler: r, stored: stored, remediation: stored.DeepCopy()}
	err := c.run(ctx)
	return result(c.wait, err)
}

func (c *remediationCase) run(ctx context.Context) error {
	// With foreground deletion the garbage collector removes the grant, which must not be restored.
	if c.stored.DeletionTimestamp != nil {
		return c.removeGrant(ctx, c.stored, metrics.WithdrawnDeleted)
	}
	facts, err := c.gatherFacts(ctx)
	if err != nil {
		return err
	}
	fate := grant.IfOrphaned(c.stored, c.remediation.Status.ServiceAccountUID, facts.NamespaceMissing)
	if fate != grant.NotOrphaned {
		return c.handleOrphan(ctx, fate, facts)
	}
	decision, err := c.carryOut(ctx, facts)
	if err != nil {
		return err
	}
	// The grant stands whatever these find, so the status is written even if they fail. By now a new
	// Remediation's Denial has usually named it, which saves a second write.
	refusals, err := c.gatherEvidence(ctx)
	if err != nil {
		return err
	}
	err = c.checkAllowed(ctx, decision)
	recovery := c.checkRecovered(ctx, facts, decision, refusals)
	err = errors.Join(err, c.restartIfStuck(ctx, recovery), c.findInstaller(ctx))
	grant.SetStatus(c.remediation, facts, decision)
	history.Update(c.remediation, c.now())
	return errors.Join(err, c.writeStatus(ctx))
}

// lookAgainAt schedules another pass, unless the time is zero or has passed.
func (c *remediationCase) lookAgainAt(at time.Time) {
	c.wait = sooner(c.wait, max(0, at.Sub(c.clock.Now())))
}

// handleOrphan deals with an account that was deleted or replaced, or a namespace that went.
func (c *remediationCase) handleOrphan(ctx context.Context, fate grant.Orphaned, facts grant.Facts) error {
	r := c.stored
	switch {
	case fate == grant.DeleteOrphan && facts.NamespaceMissing:
		return c.delete(ctx, v1alpha1.ReasonNamespaceMissing, "The namespace was deleted.")
	case fate == grant.DeleteOrphan:
		return c.delete(ctx, v1alpha1.ReasonAccountMissing, "The ServiceAccount was deleted.")
	}
	if err := c.removeGrant(ctx, r, v1alpha1.ReasonAccountMissing); err != nil {
		return err
	}
	// The approval goes before the old UID is forgotten, so that a crash in between loses nothing.
	if r.Spec.Approval == v1alpha1.Approved {
		r.Spec.Approval = ""
		c.record(r, corev1.EventTypeWarning, "ApprovalCleared",
			"The ServiceAccount was deleted, and a new one of its name inherits no approval.")
		return c.client.Update(ctx, r)
	}
	c.remediation.Status = v1alpha1.RemediationStatus{Evidence: r.Status.Evidence, History: r.Status.History}
	c.wait = time.Millisecond
	return c.writeStatus(ctx)
}

// delete removes the Remediation, unless a person has just decided on it, and then its grant.
func (c *remediationCase) delete(ctx context.Context, reason, note string) error {
	r := c.stored
	if err := c.client.Delete(ctx, r, client.Preconditions{UID: &r.UID, ResourceVersion: &r.ResourceVersion}); err != nil {
		return client.IgnoreNotFound(err)
	}
	c.record(r, corev1.EventTypeWarning, reason, c.subject()+": "+note)
	return c.removeGrant(ctx, r, reason)
}

func (c *remediationCase) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(c.stored.Status, c.remediation.Status) {
		return nil
	}
	patch := client.MergeFromWithOptions(c.stored, client.MergeFromWithOptimisticLock{})
	if err := c.client.Status().Patch(ctx, c.remediation, patch); err != nil {
		return client.IgnoreNotFound(err)
	}
	c.announce(ctx)
	return nil
}

// subject says which permission an Event is about, since the Event may outlast the Remediation.
func (c *remediationCase) subject() string {
	spec := c.stored.Spec
	return spec.Permission.String() + " for " + spec.ServiceAccount.String() + " " + grant.Where(spec)
}

// grantReason returns the reason for which the grant was made, or "" when there is none.
func grantReason(status *v1alpha1.RemediationStatus) string {
	if !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionGranted) {
		return ""
	}
	return meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionGranted).Reason
}
