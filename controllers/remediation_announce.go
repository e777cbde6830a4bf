package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/metrics"
)

// announce emits the Events, log lines and counts for a status that has just been written.
func (c *remediationCase) announce(ctx context.Context) {
	c.announceRestart(ctx)
	before, after := &c.stored.Status, &c.remediation.Status
	granted, earlier := after.Condition(v1alpha1.ConditionGranted), before.Condition(v1alpha1.ConditionGranted)
	if after.Verdict == v1alpha1.Disproved && before.Verdict != after.Verdict && !c.stored.IsWithdrawn() {
		c.record(c.remediation, corev1.EventTypeWarning, string(after.Verdict), c.subject()+": "+after.NextStep)
	}
	if granted.Reason == "" ||
		(before.State == after.State && earlier.Reason == granted.Reason && before.LapsedAt.Equal(after.LapsedAt)) {
		return
	}
	eventType, reason, note := corev1.EventTypeNormal, string(after.State), granted.Message
	if after.State == v1alpha1.StateProposed || after.State == v1alpha1.StateBlocked || after.LapsedAt != nil {
		eventType = corev1.EventTypeWarning
	}
	switch {
	case c.stored.IsWithdrawn():
		reason = granted.Reason
		if grantReason(before) == "" {
			logDecision(ctx, "Withdrew a proposal", c.stored.Spec, reason)
		}
	case after.State == v1alpha1.StateRecovered:
		note = after.Condition(v1alpha1.ConditionRecovered).Message
	case after.State == v1alpha1.StateProposed && before.State != after.State:
		logDecision(ctx, "Proposed a permission", c.stored.Spec, granted.Reason)
	}
	c.record(c.remediation, eventType, reason, c.subject()+": "+note)

	if grantReason(after) != "" && grantReason(before) == "" {
		logDecision(ctx, "Granted a permission", c.stored.Spec, granted.Reason)
		c.countGrant(granted.Reason)
	}
}

func (c *remediationCase) countGrant(reason string) {
	metrics.GrantsMade.WithLabelValues(reason).Inc()
	if c.remediation.Confidence() == "" {
		return
	}
	// A grant is often made before its Denial names it; the Remediation is then as old as the refusal.
	first := []time.Time{c.remediation.CreationTimestamp.Time}
	for _, evidence := range c.remediation.Status.Evidence {
		first = append(first, evidence.FirstSeen.Time)
	}
	metrics.TimeToGrant.Observe(max(0, c.clock.Since(slices.MinFunc(first, time.Time.Compare)).Seconds()))
}

func (c *remediationCase) announceRestart(ctx context.Context) {
	before, after := c.stored.Status.Restart, c.remediation.Status.Restart
	switch {
	case after == nil || (before != nil && before.State == after.State):
	case after.State == v1alpha1.RestartDone:
		metrics.Restarts.Inc()
		logDecision(ctx, "Restarted an operator", c.stored.Spec, v1alpha1.ReasonAwaitingRetry)
		c.record(c.remediation, corev1.EventTypeNormal, "Restarted", c.subject()+": "+after.Message)
	case after.State == v1alpha1.RestartWaiting:
		c.record(c.remediation, corev1.EventTypeWarning, "RestartWaiting", c.subject()+": "+after.Message)
	}
}
