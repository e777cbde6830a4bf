package podlogs

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// limits bound what one class of pods may use.
type limits struct {
	// parallelReads bounds the backlog reads and polls in flight.
	parallelReads int
	// pollEvery is the pause between reads of a running container that has no stream.
	pollEvery time.Duration
	// A container gets a stream while fewer than these are open, whichever class holds them.
	streamsPerNode, streamsOverall int
}

var (
	// Each stream takes an inotify instance from the kubelet, and Linux's default is 128 of them.
	operatorLimits = limits{parallelReads: 4, pollEvery: 10 * time.Second, streamsPerNode: 64, streamsOverall: 500}
	// On OpenShift the account of every build and pipeline pod could be refused, and there may be thousands.
	// A stream is asked for anew at each renewal, so tasks give theirs up as operators come.
	taskLimits = limits{parallelReads: 2, pollEvery: 30 * time.Second, streamsPerNode: 32, streamsOverall: 250}
)

// lane gives the readers of one class of pods their turns. Operators and tasks have a lane each, so
// that no operator waits behind a task. A reader has no goroutine between its turns.
type lane struct {
	limits
	queue priorityqueue.PriorityQueue[*reader]
}

func (s *Source) startLane(ctx context.Context, limits limits) *lane {
	l := &lane{limits: limits, queue: priorityqueue.New[*reader]("")} // with no name, it adds no metrics
	context.AfterFunc(ctx, l.queue.ShutDown)
	for range limits.parallelReads {
		s.running.Go(func() {
			for {
				r, shutDown := l.queue.Get()
				if shutDown {
					return
				}
				r.takeTurn(ctx)
			}
		})
	}
	return l
}

// streams counts the open streams.
type streams struct {
	mu      sync.Mutex
	byNode  map[string]int
	overall int
}

// take counts one more on the node, if the limits leave room.
func (s *streams) take(node string, limits limits) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byNode[node] >= limits.streamsPerNode || s.overall >= limits.streamsOverall {
		return false
	}
	if s.byNode == nil {
		s.byNode = map[string]int{}
	}
	s.byNode[node]++
	s.overall++
	return true
}

func (s *streams) release(node string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.overall--
	if s.byNode[node]--; s.byNode[node] == 0 {
		delete(s.byNode, node)
	}
}

// isWithin reports whether the open streams are no more than the limits allow.
func (s *streams) isWithin(node string, limits limits) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byNode[node] <= limits.streamsPerNode && s.overall <= limits.streamsOverall
}
