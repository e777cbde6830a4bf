package podlogs

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// limits bound what the operators, or the tasks, may use.
type limits struct {
	// parallelReads bounds the backlog reads and polls in flight.
	parallelReads int
	// pollEvery is the pause between reads of a running container that has no stream.
	pollEvery time.Duration
	// A container gets a stream while fewer than these are open, counting both operators' and tasks'.
	streamsPerNode, streamsOverall int
}

var (
	// Each stream takes an inotify instance from the kubelet, and Linux's default is 128 of them.
	operatorLimits = limits{parallelReads: 4, pollEvery: 10 * time.Second, streamsPerNode: 64, streamsOverall: 500}
	// On OpenShift the account of every build and pipeline pod could be refused, and there may be thousands.
	// The limits are checked again at each renewal of a stream, so tasks give theirs up when operators need them.
	taskLimits = limits{parallelReads: 2, pollEvery: 30 * time.Second, streamsPerNode: 32, streamsOverall: 250}
)

// pool is a queue of readers, and the workers that run them. Operators and tasks have a pool each, so that no
// operator waits behind a task. A reader that waits in the queue needs no goroutine.
type pool struct {
	limits
	queue priorityqueue.PriorityQueue[*reader]
}

func (s *Source) startPool(ctx context.Context, limits limits) *pool {
	p := &pool{limits: limits, queue: priorityqueue.New[*reader]("")} // with no name, it adds no metrics
	context.AfterFunc(ctx, p.queue.ShutDown)
	for range limits.parallelReads {
		s.running.Go(func() {
			for {
				r, shutDown := p.queue.Get()
				if shutDown {
					return
				}
				r.takeTurn(ctx)
			}
		})
	}
	return p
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
