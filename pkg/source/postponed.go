package source

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/flood"
)

// These limits are low because a report keeps part of its log line in memory.
const postponedPerTenant, postponedOverall = 32, 256

// postponedReports holds, in memory, the refusals of children whose API group is down. Until it is back,
// nothing says whether the child has a namespace. A restart loses none: it reads the backlog again.
type postponedReports struct {
	mu      sync.Mutex
	quota   *flood.Quota
	byChild map[string]denial.Report
}

// add keeps the latest report of each child, and reports whether there was room.
func (p *postponedReports) add(report denial.Report) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byChild == nil {
		p.quota = flood.NewQuota(postponedPerTenant, postponedOverall)
		p.byChild = map[string]denial.Report{}
	}
	child := fmt.Sprintln(report.Origin, report.Account, report.Variant, report.Resource,
		denial.ChildKey(report.Variant, report.Name))
	if !p.quota.Take(report.Origin, child) {
		return false
	}
	p.byChild[child] = report
	return true
}

func (p *postponedReports) takeAll() []denial.Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	reports := slices.Collect(maps.Values(p.byChild))
	p.byChild = nil
	return reports
}
