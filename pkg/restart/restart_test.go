package restart_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/restart"
)

var allowedAt = time.Unix(1000, 0)

func TestWhichPodsMayBeEvicted(t *testing.T) {
	r := &v1alpha1.Remediation{Spec: v1alpha1.RemediationSpec{
		ServiceAccount: v1alpha1.ServiceAccountReference{Namespace: "shop", Name: "operator"},
	}}
	controlledBy := func(apiVersion, kind string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Controller: new(true)}}
		}
	}
	for name, tc := range map[string]struct {
		change   func(*corev1.Pod)
		platform bool
		// objection is empty if the pod is chosen.
		objection string
	}{
		"a Deployment's":    {change: controlledBy("apps/v1", "ReplicaSet")},
		"a StatefulSet's":   {change: controlledBy("apps/v1", "StatefulSet")},
		"a Job's":           {change: controlledBy("batch/v1", "Job"), objection: "belongs to a Job"},
		"a namesake kind's": {change: controlledBy("example.com/v1", "StatefulSet"), objection: "may not replace it"},
		"a bare pod":        {change: func(pod *corev1.Pod) { pod.OwnerReferences = nil }, objection: "has no controller"},
		"another account's": {
			change: func(pod *corev1.Pod) { pod.Spec.ServiceAccountName = "" }, objection: "another account",
		},
		"one that ended": {
			change: func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }, objection: "has ended",
		},
		"the platform's": {change: func(*corev1.Pod) {}, platform: true, objection: "belongs to the platform"},
		"a successor of the same name": {
			change:    func(pod *corev1.Pod) { pod.CreationTimestamp = metav1.NewTime(allowedAt.Add(time.Second)) },
			objection: "has been replaced",
		},
	} {
		pod := corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "operator-0", UID: "1"},
			Spec:       corev1.PodSpec{ServiceAccountName: "operator"},
		}
		controlledBy("apps/v1", "DaemonSet")(&pod)
		tc.change(&pod)
		chosen := restart.Choose(r, []corev1.Pod{pod}, tc.platform, allowedAt, metav1.Time{})
		if tc.objection == "" {
			assert.Equal(t, v1alpha1.RestartDue, chosen.State, name)
			assert.Equal(t, []v1alpha1.PodReference{{Name: "operator-0", UID: "1"}}, chosen.Pods, name)
			continue
		}
		assert.Equal(t, v1alpha1.RestartSkipped, chosen.State, name)
		assert.Empty(t, chosen.Pods, name)
		assert.Contains(t, chosen.Message, tc.objection, name)
	}
}

func TestNext(t *testing.T) {
	stored := func(state v1alpha1.RestartState) func(*restart.Facts) {
		return func(f *restart.Facts) { f.Stored = &v1alpha1.RestartStatus{State: state} }
	}
	for name, tc := range map[string]struct {
		change func(*restart.Facts)
		want   restart.Move
	}{
		"stuck":                     {func(*restart.Facts) {}, restart.ChoosePods},
		"not asked for":             {func(f *restart.Facts) { f.Policy = v1alpha1.RestartNever }, restart.Stay},
		"it has retried":            {func(f *restart.Facts) { f.HasNotRetried = false }, restart.Stay},
		"too soon":                  {func(f *restart.Facts) { f.Now = f.DueAt.Add(-time.Second) }, restart.AwaitDue},
		"chosen before a crash":     {stored(v1alpha1.RestartDue), restart.EvictPods},
		"a budget stood in the way": {stored(v1alpha1.RestartWaiting), restart.EvictPods},
		"only once":                 {stored(v1alpha1.RestartDone), restart.Stay},
		"it recovers meanwhile": {
			func(f *restart.Facts) {
				f.Stored, f.HasNotRetried = &v1alpha1.RestartStatus{State: v1alpha1.RestartWaiting}, false
			}, restart.CallOff,
		},
	} {
		facts := restart.Facts{Policy: v1alpha1.RestartIfStuck, HasNotRetried: true, DueAt: allowedAt, Now: allowedAt}
		tc.change(&facts)
		assert.Equal(t, tc.want, restart.Next(facts), name)
	}
}

func TestARestartIsNotDueBeforeARefusedRetryWouldShow(t *testing.T) {
	allowed := metav1.NewTime(allowedAt)
	assert.Equal(t, allowedAt.Add(time.Minute), restart.DueAt(&allowed, time.Minute, allowedAt.Add(time.Second)))
	assert.Equal(t, allowedAt.Add(time.Hour), restart.DueAt(&allowed, time.Minute, allowedAt.Add(time.Hour)))
}
