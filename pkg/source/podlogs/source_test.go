package podlogs

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/cluster"
	"github.com/ownerfix/ownerfix/pkg/source"
)

// streams counts the open streams of the pods whose names start with prefix.
func (w *fakeCluster) streams(prefix string) (open int) {
	for _, name := range w.names() {
		if strings.HasPrefix(name, prefix) {
			open += w.log(name).streams
		}
	}
	return open
}

func TestAChangeReviewsOnlyTheAccountsThatItTouches(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		w.add("a")
		w.add("b")
		w.start()
		reviewedAfter := func(subject rbacv1.Subject) map[access.Account]int {
			w.locked(func() { clear(w.reviewed) })
			binding := editBinding("elsewhere")
			binding.Name, binding.Subjects = subject.Name, []rbacv1.Subject{subject}
			w.index.Set(binding)
			w.wait(time.Hour)
			return w.reviewed
		}
		a, b := accountOf("a"), accountOf("b")
		assert.Empty(w.t, reviewedAfter(rbacv1.Subject{Kind: "User", Name: "alice"}))
		assert.Empty(w.t, reviewedAfter(rbacv1.Subject{Kind: "Group", Name: "developers"}))
		assert.Equal(w.t, map[access.Account]int{a: 1},
			reviewedAfter(rbacv1.Subject{Kind: "ServiceAccount", Namespace: "a", Name: "robot"}))
		assert.Equal(w.t, map[access.Account]int{b: 1},
			reviewedAfter(rbacv1.Subject{Kind: "Group", Name: "system:serviceaccounts:b"}))
		assert.Equal(w.t, map[access.Account]int{a: 1, b: 1},
			reviewedAfter(rbacv1.Subject{Kind: "Group", Name: "system:authenticated"}))
	})
}

func TestReadingFollowsRBACTheModeAndThePod(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		w.add("op")
		w.start()
		setIgnored := func(ignored bool, namespace string) {
			w.locked(func() { w.ignored[accountOf("op")] = ignored })
			w.modeChanged(namespace)
		}
		for _, step := range []struct {
			name    string
			change  func()
			streams int
		}{
			{"unbound", func() { w.index.Remove(editBinding("op")) }, 0},
			{"bound", func() { w.index.Set(editBinding("op")) }, 1},
			{"ignored by its namespace's labels", func() { setIgnored(true, "op") }, 0},
			{"heeded by the policy", func() { setIgnored(false, "") }, 1},
			{"replaced under the same name", func() { w.change("op", func(pod *cluster.Pod) { pod.UID = "new" }) }, 1},
			{"deleted", func() {
				gone := w.Pod("op", "op")
				w.locked(func() { delete(w.pods, "op") })
				w.podChanged(gone)
			}, 0},
		} {
			step.change()
			w.wait(time.Second)
			assert.Equal(w.t, step.streams, w.log("op").streams, step.name)
		}
	})
}

func TestAllPodsAreReadWhenANewOneComesWithTheBinding(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		w.add("op")
		w.index.Remove(editBinding("op"))
		w.start()
		w.add("op.2")
		w.wait(time.Second)
		assert.Equal(w.t, 2, w.streams("op"))
	})
}

func TestOperatorsDoNotWaitBehindFinishedTasks(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		const tasks = 5000
		for i := range tasks {
			w.add(fmt.Sprint("build-", i), task, ended(time.Duration(tasks-i)*time.Second))
		}
		// The workers start on whichever pods they hear of first, and they hear of these last.
		w.add("build-old", task, ended(2*tasks*time.Second))
		w.add("build-recent", task, ended(10*time.Second))
		w.add("build-expired", task, ended(source.Retention+time.Minute))
		w.add("operator")
		w.print("build-old", refusalOf("old-step"))
		w.print("build-recent", refusalOf("recent-step"))
		w.print("operator", refusalOf("operand"))
		w.latency = 100 * time.Millisecond
		w.start()

		w.wait(w.latency)
		assert.Equal(w.t, []string{"operand"}, w.children())
		w.add("just-ended", task)
		w.print("just-ended", refusalOf("new-step"))
		w.change("just-ended", ended(0))
		w.wait(time.Second)
		assert.Equal(w.t, []string{"operand", "new-step", "recent-step"}, w.children())

		w.wait(time.Hour)
		assert.Equal(w.t, []string{"operand", "new-step", "recent-step", "old-step"}, w.children())
		builds := slices.DeleteFunc(w.requests(), func(pod string) bool { return !strings.HasPrefix(pod, "build-") })
		assert.Len(w.t, builds, tasks+2, "each is read once, and the expired one never")
	})
}

func TestTasksGiveUpTheirStreamsToOperators(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		for i := range 100 {
			w.add(fmt.Sprint("step-", i), task)
		}
		w.start()
		assert.Equal(w.t, taskLimits.streamsPerNode, w.streams("step-"))

		w.fillNode()
		assert.Equal(w.t, operatorLimits.streamsPerNode, w.streams(""))
		w.wait(2 * renewEvery)
		assert.Equal(w.t, operatorLimits.streamsPerNode, w.streams("crowd-"))
		assert.Zero(w.t, w.streams("step-"))

		w.print("step-1", refusalOf("running"))
		w.wait(taskLimits.pollEvery)
		w.print("step-2", refusalOf("ended"))
		w.change("step-2", ended(0))
		assert.Equal(w.t, []string{"running", "ended"}, w.children())
	})
}
