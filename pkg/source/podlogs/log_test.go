package podlogs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ownerfix/ownerfix/pkg/cluster"
	"github.com/ownerfix/ownerfix/pkg/source"
)

// fillNode takes all of the node's streams, so that any later pod is polled.
func (w *fakeCluster) fillNode() {
	for i := range operatorLimits.streamsPerNode {
		w.add(fmt.Sprint("crowd-", i))
	}
	w.wait(time.Second)
}

func followedAndPolled(t *testing.T, test func(*fakeCluster)) {
	t.Run("followed", func(t *testing.T) {
		withFakeCluster(t, func(w *fakeCluster) {
			w.start()
			test(w)
		})
	})
	t.Run("polled", func(t *testing.T) {
		withFakeCluster(t, func(w *fakeCluster) {
			w.start()
			w.fillNode()
			test(w)
		})
	})
}

func TestALongLogIsParsedOnce(t *testing.T) {
	followedAndPolled(t, func(w *fakeCluster) {
		w.add("op")
		w.print("op", chatter(20_000)...)
		w.wait(5 * time.Minute)
		before := w.log("op").linesRead
		for range 60 {
			w.print("op", "still here")
			w.wait(5 * time.Second)
		}
		assert.Less(w.t, w.log("op").linesRead-before, 1000)
	})
}

func TestALogWithOnlyOldLinesIsParsedOnce(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		w.add("op")
		w.print("op", append(chatter(20_000), refusalOf("old"))...)
		w.wait(source.Retention + time.Minute)
		w.start()
		w.wait(10 * time.Minute)
		assert.Less(w.t, w.log("op").linesRead, 21_000)
		assert.Empty(w.t, w.children())
	})
}

func TestNoLineIsLostOrRepeatedWhateverIsWrittenBetweenReads(t *testing.T) {
	followedAndPolled(t, func(w *fakeCluster) {
		w.add("op")
		random := rand.New(rand.NewPCG(13, 0))
		bursts := []int{0, 1, shortestTail - 2, shortestTail - 1, shortestTail, 300, 5000}
		var want []string
		for i := range 60 {
			want = append(want, fmt.Sprint("child-", i))
			burst := bursts[random.IntN(len(bursts))]
			if i == 30 {
				burst = longestTail + 1
			}
			if random.IntN(2) == 0 {
				w.stall("op")
			}
			write := w.print
			if random.IntN(3) == 0 {
				write = w.printTogether
			}
			write("op", append([]string{refusalOf(want[i])}, chatter(burst)...)...)
			w.wait(time.Duration(1+random.IntN(90)) * time.Second)
		}
		w.wait(2 * renewEvery)
		assert.Equal(w.t, want, w.children())
	})
}

func TestARefusalWithTheSameTimeAsTheLastLineRead(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		w.add("op")
		w.start()
		at := time.Now()
		w.write("op", at, 0, chatter(1))
		w.wait(time.Second)
		w.stall("op")
		w.write("op", at, 0, []string{refusalOf("a")})
		w.wait(5 * renewEvery)
		assert.Equal(w.t, []string{"a"}, w.children())
	})
}

func TestARestartedContainersLastLinesAreRead(t *testing.T) {
	followedAndPolled(t, func(w *fakeCluster) {
		w.add("op")
		w.print("op", refusalOf("first"))
		w.wait(time.Minute)
		w.stall("op")
		w.print("op", slices.Concat([]string{refusalOf("dying")}, chatter(100))...)
		w.locked(func() { w.logs["op"].previous, w.logs["op"].lines = w.logs["op"].lines, nil })
		w.print("op", slices.Concat([]string{refusalOf("reborn")}, chatter(100))...)
		w.change("op", func(pod *cluster.Pod) { pod.Containers[0].Restarts, pod.Containers[0].HasPrevious = 1, true })
		w.wait(5 * time.Minute)
		assert.Equal(w.t, []string{"first", "dying", "reborn"}, w.children())
	})
}

func TestBacklogIsToldFromLiveLines(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		w.add("op")
		w.print("op", refusalOf("before"))
		w.wait(time.Second)
		w.start()
		w.print("op", "reconciling widget a", refusalOf("after"))
		if assert.Equal(w.t, []string{"before", "after"}, w.children()) {
			assert.False(w.t, w.reports[0].Live)
			assert.True(w.t, w.reports[1].Live)
			assert.Equal(w.t, accountOf("op"), *w.reports[1].Account)
			assert.Contains(w.t, w.reports[1].Earlier, "reconciling widget a")
		}
	})
}

func TestALogThatIsGoneIsGivenUp(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		w.add("step", task, ended(0))
		w.failure = errors.New("the kubelet knows no such container")
		w.start()
		w.wait(time.Hour)
		assert.Len(w.t, w.requests(), endedAttempts)
	})
}

func TestAnEndedContainersLogOutlastsAnOutage(t *testing.T) {
	withFakeCluster(t, func(w *fakeCluster) {
		for i := range 100 {
			w.add(fmt.Sprint("step-", i), task, ended(0))
		}
		w.print("step-7", refusalOf("a"))
		w.failure = &url.Error{Op: "Get", Err: errors.New("connection refused")}
		w.start()
		w.wait(10 * time.Minute)
		assert.LessOrEqual(w.t, len(w.requests()), 601*taskLimits.parallelReads, "each worker tries once a second")
		w.locked(func() { w.failure = nil })
		w.wait(time.Minute)
		assert.Equal(w.t, []string{"a"}, w.children())
	})
}
