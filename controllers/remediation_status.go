package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/hypothesis"
)

// gatherEvidence copies evidence from the Denials into the status, where it outlasts them. It returns
// the sightings that tell whether the Remediation has helped.
func (c *remediationCase) gatherEvidence(ctx context.Context) (refusals []v1alpha1.Sightings, _ error) {
	var denials v1alpha1.DenialList
	if err := c.live.Cache().List(ctx, &denials, client.MatchingFields{byReferenced: c.stored.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for _, evidence := range c.stored.Status.Evidence {
		var named v1alpha1.Denial
		if err := c.live.Cache().Get(ctx, client.ObjectKey{Name: evidence.Denial}, &named, client.UnsafeDisableDeepCopy); err == nil {
			denials.Items = append(denials.Items, named)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	c.remediation.Status.Evidence, refusals = hypothesis.Evidence(c.remediation, denials.Items)
	return refusals, nil
}

func (c *remediationCase) findInstaller(ctx context.Context) (err error) {
	status := &c.remediation.Status
	status.ManagedBy, err = c.installers.Find(ctx, c.stored.Spec.ServiceAccount, status.ManagedBy)
	return err
}

// describe fills in the status from the decision.
func (c *remediationCase) describe(facts grant.Facts, decision grant.Decision) {
	status, spec := &c.remediation.Status, c.stored.Spec
	status.State = decision.State
	c.setCondition(metav1.Condition{
		Type: v1alpha1.ConditionGranted, Status: conditionStatus(decision.State == v1alpha1.StateGranted),
		Reason: decision.Reason, Message: decision.Message,
	})
	c.setCondition(facts.Safety.Condition())
	status.Confidence, status.Verdict = c.stored.Confidence(), c.remediation.Verdict()
	// That the refusals stopped is no credit to a permission which they disproved.
	if status.State == v1alpha1.StateGranted && status.Verdict != v1alpha1.Disproved &&
		meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionRecovered) {
		status.State = v1alpha1.StateRecovered
	}
	status.LapsedAt = nil
	if !decision.LapsedAt.IsZero() {
		status.LapsedAt = new(metav1.NewTime(decision.LapsedAt))
	}
	status.Warning = grant.Warning(spec.ServiceAccount)
	status.UpstreamFix = grant.UpstreamFix(spec.Permission)
	status.NextStep = grant.NextStep(c.remediation, facts, decision)
}

func (c *remediationCase) setCondition(condition metav1.Condition) {
	condition.ObservedGeneration, condition.LastTransitionTime = c.stored.Generation, c.now()
	meta.SetStatusCondition(&c.remediation.Status.Conditions, condition)
}

func conditionStatus(holds bool) metav1.ConditionStatus {
	if holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}
