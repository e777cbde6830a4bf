package flood

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Budget meters work for each namespace. Work is paid for once it is done, so a namespace can run
// into debt, and then waits.
type Budget struct {
	// PerSecond is how fast a namespace's budget refills, up to Burst.
	PerSecond rate.Limit
	Burst     int

	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

// Spend charges the namespace.
func (b *Budget) Spend(namespace string, cost int, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.limiters[namespace] == nil {
		b.forgetFull(now)
		b.limiters[namespace] = rate.NewLimiter(b.PerSecond, b.Burst)
	}
	b.limiters[namespace].ReserveN(now, min(cost, b.Burst))
}

// Wait returns how long the namespace must wait to be out of debt.
func (b *Budget) Wait(namespace string, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	limiter := b.limiters[namespace]
	if limiter == nil {
		return 0
	}
	return time.Duration(max(0, -limiter.TokensAt(now)) / float64(b.PerSecond) * float64(time.Second))
}

// forgetFull drops the namespaces whose budget has refilled, since a new one starts full anyway.
func (b *Budget) forgetFull(now time.Time) {
	if b.limiters == nil {
		b.limiters = map[string]*rate.Limiter{}
	}
	for namespace, limiter := range b.limiters {
		if limiter.TokensAt(now) >= float64(b.Burst) {
			delete(b.limiters, namespace)
		}
	}
}
