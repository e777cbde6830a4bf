// Package approval records a person's decision on a Remediation, with that person's credentials.
package approval

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// withdrawalTimeout is how long Reject leaves the controller to remove a grant.
const withdrawalTimeout = 5 * time.Second

// Desk reads Remediations, and writes a person's decisions on them.
type Desk struct {
	Client   client.Client
	Reviewer access.Reviewer
	// By is the user whose credentials Client has. Empty, decisions are not recorded.
	By string
	// Reason is recorded with each decision.
	Reason string
}

// Remediation returns a stored Remediation.
func (d Desk) Remediation(ctx context.Context, name string) (*v1alpha1.Remediation, error) {
	remediation := &v1alpha1.Remediation{}
	err := d.Client.Get(ctx, client.ObjectKey{Name: name}, remediation)
	if apierrors.IsNotFound(err) {
		if d.Client.Get(ctx, client.ObjectKey{Name: name}, &v1alpha1.Denial{}) == nil {
			return nil, fmt.Errorf("%s is a Denial, not a Remediation; "+
				"to choose its owner: oc ownerfix approve denial/%[1]s --owner=<resource.group>", name)
		}
		return nil, fmt.Errorf("there is no Remediation %q; to list them: oc get remediations.ownerfix.io", name)
	}
	return remediation, err
}

// Power says whether the permission adds power, going by the API server's answer.
func (d Desk) Power(ctx context.Context, spec v1alpha1.RemediationSpec) string {
	hasEquivalent, err := d.Reviewer.Allows(ctx, spec.ServiceAccount, grant.Equivalent(spec))
	if err != nil && spec.Permission.Verb != v1alpha1.VerbDelete {
		return fmt.Sprintf("This may add power. That could not be checked: %v", err)
	}
	return grant.Assess(spec, hasEquivalent, grant.IsPlatform(spec.ServiceAccount.Namespace)).Message
}

// Approve approves the Remediation as it was shown, and stores it if it is new. It applies a delete,
// which the controller cannot grant.
func (d Desk) Approve(ctx context.Context, shown *v1alpha1.Remediation) error {
	if err := d.decide(ctx, shown, v1alpha1.Approved); err != nil || shown.Spec.Permission.Verb != v1alpha1.VerbDelete {
		return err
	}
	// The role comes first, so that the binding never points at an earlier approval's rules.
	role, binding := grant.Live(shown)
	for _, object := range []client.Object{role, binding} {
		if err := d.write(ctx, object); err != nil {
			return fmt.Errorf("%s is approved, but applying it failed; "+
				"approve it again as someone who holds the permission and may write RBAC: %w", shown.Name, err)
		}
	}
	return nil
}

// Reject rejects the Remediation and removes its grant, since the controller may be unable to. It
// reports whether the grant is known to be gone, which it is not if the caller may not remove it either.
func (d Desk) Reject(ctx context.Context, shown *v1alpha1.Remediation) (removed bool, err error) {
	if err := d.decide(ctx, shown, v1alpha1.Rejected); err != nil {
		return false, err
	}
	// The controller goes first, because it logs and counts only the grants that it removes itself.
	if shown.Status.Condition(v1alpha1.ConditionGranted).Status == metav1.ConditionTrue {
		_, err := d.awaitStatus(ctx, shown, withdrawalTimeout, func(r *v1alpha1.Remediation) (bool, error) {
			return r.Status.State == v1alpha1.StateRejected, nil
		})
		removed = err == nil
	}
	role, binding := grant.Live(shown)
	for _, object := range []client.Object{binding, role} {
		if err := d.Client.Delete(ctx, object); apierrors.IsForbidden(err) {
			return removed, nil
		} else if client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("%s is rejected, but removing its grant failed: %w", shown.Name, err)
		}
	}
	return true, nil
}

// awaitStatus returns the Remediation once the controller has seen the decision, and done accepts its status.
func (d Desk) awaitStatus(
	ctx context.Context, decided *v1alpha1.Remediation, timeout time.Duration,
	done func(*v1alpha1.Remediation) (bool, error),
) (stored *v1alpha1.Remediation, err error) {
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timeout, true, func(context.Context) (bool, error) {
		// With the poll's own context, a timeout during a request would look like the request's failure.
		if stored, err = d.Remediation(ctx, decided.Name); err != nil {
			return false, err
		}
		if stored.Status.Condition(v1alpha1.ConditionGranted).ObservedGeneration < decided.Generation {
			return false, nil
		}
		return done(stored)
	})
	return stored, err
}

// decide writes the decision under an optimistic lock, and updates shown. The controller's own writes do
// not stop it, but a new permission or another person's decision does: it covers only what was shown.
func (d Desk) decide(ctx context.Context, shown *v1alpha1.Remediation, decision v1alpha1.Approval) error {
	if shown.UID == "" {
		d.record(shown, decision)
		return d.Client.Create(ctx, shown)
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored, err := d.Remediation(ctx, shown.Name)
		if err != nil {
			return err
		}
		if stored.UID != shown.UID || stored.Spec.Approval != shown.Spec.Approval ||
			!slices.Equal(stored.Spec.Permission.ResourceNames, shown.Spec.Permission.ResourceNames) {
			return fmt.Errorf("%s has changed since it was shown, so nothing was decided; run the command again",
				shown.Name)
		}
		decided := stored.DeepCopy()
		d.record(decided, decision)
		ifUnchanged := client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})
		if err := d.Client.Patch(ctx, decided, ifUnchanged); err != nil {
			return err
		}
		*shown = *decided
		return nil
	})
}

// record sets the approval and says who decided, for the generation that writing it will produce.
func (d Desk) record(r *v1alpha1.Remediation, decision v1alpha1.Approval) {
	r.Spec.Approval, r.Spec.Decision = decision, nil
	if d.By != "" {
		r.Spec.Decision = &v1alpha1.DecisionRecord{
			By: d.By, At: metav1.Now(), Reason: d.Reason, Generation: r.Generation + 1,
		}
	}
}

// write creates a role or binding, or replaces the one that an earlier approval made.
func (d Desk) write(ctx context.Context, object client.Object) error {
	err := d.Client.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		return d.Client.Update(ctx, object)
	}
	return err
}
