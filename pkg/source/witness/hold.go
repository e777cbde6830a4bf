package witness

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/flood"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/metrics"
)

const (
	// Each held write uses up some of the API server's concurrency (a seat, in its priority and fairness).
	maxHeldPerTenant, maxHeld = 32, 64
	// A held write first waits for the RBAC index, which costs no request, and then for an access review.
	checkIndexEvery = 2 * time.Millisecond
	reviewEvery     = 20 * time.Millisecond
)

// holder delays a doomed write until its permission is allowed. It only waits: the leader, which may be
// another replica, makes the grant by the usual path.
type holder struct {
	index      *access.Index
	reviewer   access.Reviewer
	wouldGrant func(context.Context, v1alpha1.RemediationSpec) bool
	record     func(denial.Report)

	slots    *flood.Quota
	lastSlot atomic.Uint64
	// waits lets the writes that need one grant share one wait.
	waits singleflight.Group
}

func newHolder(
	index *access.Index, reviewer access.Reviewer, wouldGrant func(context.Context, v1alpha1.RemediationSpec) bool,
	record func(denial.Report),
) *holder {
	return &holder{
		index: index, reviewer: reviewer, wouldGrant: wouldGrant, record: record,
		slots: flood.NewQuota(maxHeldPerTenant, maxHeld),
	}
}

// hold returns when the write has every permission that it needs, or ctx ends. It returns at once unless every grant
// would be automatic.
func (h *holder) hold(ctx context.Context, w write) {
	needs := h.automaticNeeds(ctx, w)
	if len(needs) == 0 {
		return
	}
	slot := strconv.FormatUint(h.lastSlot.Add(1), 10)
	if !h.slots.Take(w.origin(), slot) {
		metrics.Held(metrics.HoldNoRoom)
		return
	}
	defer h.slots.Release(slot)
	metrics.HeldWrites.Inc()
	defer metrics.HeldWrites.Dec()

	outcome := metrics.HoldNeedless
	for _, need := range needs {
		switch h.await(ctx, need) {
		case metrics.HoldTimedOut:
			metrics.Held(metrics.HoldTimedOut)
			return
		case metrics.HoldPrevented:
			outcome = metrics.HoldPrevented
		}
	}
	metrics.Held(outcome)
	if outcome == metrics.HoldPrevented {
		for _, report := range w.reports(time.Now()) {
			report.Prevented = true
			h.record(report)
		}
	}
}

// automaticNeeds returns the Remediations that the write needs, or none if any would wait for a person.
func (h *holder) automaticNeeds(ctx context.Context, w write) (needs []v1alpha1.RemediationSpec) {
	account := w.account()
	if account == nil || h.wouldGrant == nil || len(w.missing) > v1alpha1.MaxOwners {
		return nil
	}
	for _, l := range w.missing {
		need := v1alpha1.RemediationSpec{
			ServiceAccount: *account, Namespace: l.request.Namespace, Permission: grant.Finalizers(l.request.GroupResource),
		}
		if l.variant != v1alpha1.VariantFinalizers || !h.wouldGrant(ctx, need) {
			return nil
		}
		needs = append(needs, need)
	}
	return needs
}

// await joins the wait for a permission, or starts it. A shared wait ends with the write that started
// it, and then the next takes over.
func (h *holder) await(ctx context.Context, need v1alpha1.RemediationSpec) metrics.HoldOutcome {
	key := fmt.Sprint(need.ServiceAccount, " ", need.Namespace, " ", need.Permission)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case shared := <-h.waits.DoChan(key, func() (any, error) { return h.watchFor(ctx, need) }):
			if outcome, ok := shared.Val.(metrics.HoldOutcome); ok && shared.Err == nil {
				return outcome
			}
		}
	}
	return metrics.HoldTimedOut
}

// watchFor returns once the API server allows the permission. Its only error is that of ctx.
func (h *holder) watchFor(ctx context.Context, need v1alpha1.RemediationSpec) (metrics.HoldOutcome, error) {
	account, request := need.ServiceAccount, grant.Requests(need)[0]
	isAllowed := func(ctx context.Context) (bool, error) {
		allowed, _ := h.reviewer.Allows(ctx, account, request) // a review that fails is repeated like a no
		return allowed, nil
	}
	// The index may lag, and knows nothing of other authorizers.
	if allowed, _ := isAllowed(ctx); allowed {
		return metrics.HoldNeedless, nil
	}
	err := wait.PollUntilContextCancel(ctx, checkIndexEvery, true, func(context.Context) (bool, error) {
		return h.index.Allows(account, request), nil
	})
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, reviewEvery, true, isAllowed)
	}
	return metrics.HoldPrevented, err
}
