package controllers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/hypothesis"
	"github.com/ownerfix/ownerfix/pkg/policy"
	"github.com/ownerfix/ownerfix/pkg/restart"
)

// restartIfStuck does what restart.Next says, and notes it in the status.
func (c *remediationCase) restartIfStuck(ctx context.Context, recovery hypothesis.Recovery) error {
	status, account := &c.remediation.Status, c.stored.Spec.ServiceAccount
	after := cmp.Or(c.options.RestartAfter, restart.DefaultAfter)
	facts := restart.Facts{
		Policy: policy.Restart(c.live.Policy(), account, c.live.Namespace(account.Namespace).Labels),
		Stored: c.stored.Status.Restart, HasNotRetried: recovery.Reason == v1alpha1.ReasonAwaitingRetry,
		DueAt: restart.DueAt(status.AllowedAt, after, recovery.RecordedAt), Now: c.clock.Now(),
	}
	switch restart.Next(facts) {
	case restart.Stay:
	case restart.AwaitDue:
		c.lookAgainAt(facts.DueAt)
	case restart.ChoosePods:
		pods, err := c.refusedPods(ctx)
		if err != nil {
			return err
		}
		status.Restart = restart.Choose(c.remediation, pods, c.platform.OwnsNamespace(account.Namespace),
			status.AllowedAt.Time, c.now())
		c.wait = time.Millisecond
	case restart.EvictPods:
		c.evict(ctx)
		c.wait = sooner(c.wait, after)
	case restart.CallOff:
		status.Restart.State = v1alpha1.RestartSkipped
		status.Restart.Message = "The restart was called off, as it is no longer wanted."
	}
	return nil
}

func (c *remediationCase) refusedPods(ctx context.Context) (pods []corev1.Pod, _ error) {
	for _, name := range restart.RefusedPods(c.remediation) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: c.stored.Spec.ServiceAccount.Namespace, Name: name}}
		// The controller may get no pod, but the status of any.
		if err := c.client.SubResource("status").Get(ctx, pod, pod); err == nil {
			pods = append(pods, *pod)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("looking up the pod to restart: %w", err)
		}
	}
	return pods, nil
}

// evict asks nothing of the API server while RBAC would forbid it.
func (c *remediationCase) evict(ctx context.Context) {
	status, namespace := &c.remediation.Status, c.stored.Spec.ServiceAccount.Namespace
	eviction := access.Request{
		Verbs: []string{"create"}, GroupResource: v1alpha1.GroupResource{Resource: "pods"},
		Subresource: "eviction", Namespace: namespace,
	}
	if c.permission.index.AllowsSubjects(c.permission.subjects, eviction) {
		status.Restart = restart.Evict(ctx, c.client, namespace, status.Restart)
		return
	}
	status.Restart.State = v1alpha1.RestartWaiting
	status.Restart.Message = fmt.Sprintf(
		"ownerfix may not evict pods in %s. A cluster-admin allows that with: oc ownerfix setup --restart", namespace)
}
