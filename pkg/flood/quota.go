// Package flood bounds what one namespace, and all of them together, can make ownerfix store and do.
package flood

import "sync"

// Quota counts named things, each against one tenant: a namespace.
type Quota struct {
	each, overall int

	mu sync.Mutex
	// holder maps each thing to its tenant, and held each tenant to its count.
	holder map[string]string
	held   map[string]int
}

// NewQuota sets the limit for each tenant, and for all together. The last fifth of overall is kept for
// tenants that have used under a hundredth of their own limit, so that a few floods do not shut out the rest.
func NewQuota(each, overall int) *Quota {
	return &Quota{each: each, overall: overall, holder: map[string]string{}, held: map[string]int{}}
}

// Take counts name against the namespace, and reports whether there was room. A name that is
// already counted always has room.
func (q *Quota) Take(namespace, name string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, counted := q.holder[name]; counted {
		return true
	}
	limit := q.each
	if len(q.holder) >= q.overall-q.overall/5 {
		limit = max(1, q.each/100)
	}
	if q.held[namespace] >= limit || len(q.holder) >= q.overall {
		return false
	}
	q.holder[name] = namespace
	q.held[namespace]++
	return true
}

// Count is Take for a thing that already exists, and so is counted even past the limits.
func (q *Quota) Count(namespace, name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, counted := q.holder[name]; !counted {
		q.holder[name] = namespace
		q.held[namespace]++
	}
}

// Release stops counting name.
func (q *Quota) Release(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	namespace, counted := q.holder[name]
	if !counted {
		return
	}
	delete(q.holder, name)
	if q.held[namespace]--; q.held[namespace] == 0 {
		delete(q.held, namespace)
	}
}
