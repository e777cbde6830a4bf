package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	running = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	waiting = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}
	never   = corev1.ContainerState{}
)

func exitedAt(hour int) corev1.ContainerState {
	at := metav1.Date(2026, time.March, 1, hour, 0, 0, 0, time.UTC)
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: at}}
}

func TestWhichLogsAContainerHas(t *testing.T) {
	for name, tc := range map[string]struct {
		now, before corev1.ContainerState
		want        []Container
	}{
		"not started":         {waiting, never, nil},
		"first run":           {running, never, []Container{{Running: true}}},
		"ended":               {exitedAt(1), never, []Container{{}}},
		"waiting to restart":  {waiting, exitedAt(1), []Container{{}}},
		"restarted":           {running, exitedAt(1), []Container{{Running: true, HasPrevious: true}}},
		"crashed a next time": {exitedAt(2), exitedAt(1), []Container{{HasPrevious: true}}},
	} {
		status := corev1.PodStatus{
			ContainerStatuses: []corev1.ContainerStatus{{State: tc.now, LastTerminationState: tc.before}},
		}
		assert.Equal(t, tc.want, NewPod(&corev1.Pod{Status: status}).Containers, name)
	}
}

func TestWhatIsKeptOfAFinishedBuild(t *testing.T) {
	kept := metav1.ObjectMeta{
		Namespace: "shop", Name: "app-1-build", UID: "1", ResourceVersion: "2", CreationTimestamp: metav1.Now(),
	}
	build := &corev1.Pod{
		ObjectMeta: kept, Spec: corev1.PodSpec{NodeName: "worker", RestartPolicy: corev1.RestartPolicyNever},
		Status: corev1.PodStatus{
			Phase:                 corev1.PodFailed,
			InitContainerStatuses: []corev1.ContainerStatus{{Name: "clone", State: exitedAt(1)}},
			ContainerStatuses: []corev1.ContainerStatus{
				{Name: "build", State: exitedAt(3)}, {Name: "scan", State: exitedAt(2)},
			},
		},
	}
	build.Annotations, build.Labels = map[string]string{"a": "b"}, map[string]string{"c": "d"}
	want := &Pod{
		ObjectMeta: kept, Node: "worker", Ended: true, Task: true, LastExit: exitedAt(3).Terminated.FinishedAt.Time,
		Containers: []Container{{Name: "clone"}, {Name: "build"}, {Name: "scan"}},
	}
	want.Account.Namespace, want.Account.Name = "shop", "default"
	assert.Equal(t, want, NewPod(build))

	build.Spec.RestartPolicy = corev1.RestartPolicyAlways
	assert.False(t, NewPod(build).Task)
}
