package notice

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

func TestWhenNoticesAreWritten(t *testing.T) {
	waiting := Notice{Reason: Waiting, Regarding: corev1.ObjectReference{Name: "checkout"}}
	fixed := Notice{Reason: Fixed, Regarding: waiting.Regarding}
	written, now := Written{}, time.Unix(1e9, 0)
	after := func(pause time.Duration, keepAlive bool, notices ...Notice) (reasons []Reason) {
		now = now.Add(pause)
		for _, n := range written.Due(Wanted{notices, keepAlive}, now) {
			written.Add(n, now)
			reasons = append(reasons, n.Reason)
		}
		return reasons
	}

	assert.Empty(t, after(0, false, fixed), "a restart does not repeat an old grant's notice")
	assert.Equal(t, []Reason{Waiting}, after(0, true, waiting))
	assert.Empty(t, after(10*time.Minute, true, waiting))
	assert.Equal(t, 20*time.Minute, written.UntilRenewal(Wanted{KeepAlive: true}, now))
	assert.Equal(t, []Reason{Waiting}, after(20*time.Minute, true, waiting))
	assert.Equal(t, 2, written.Count(waiting))

	assert.Equal(t, []Reason{Fixed}, after(time.Second, false, fixed), "a correction is always written")
	assert.Empty(t, after(time.Hour, false, fixed))
	assert.Zero(t, written.UntilRenewal(Wanted{}, now))

	assert.Equal(t, []Reason{Withdrawn}, after(time.Second, false))
	assert.Empty(t, written)

	after(0, true, waiting)
	assert.Empty(t, after(4*time.Hour, false), "an expired Event needs no withdrawal")
	assert.Empty(t, written)
}

func TestWhichEventsAreRenewed(t *testing.T) {
	now := time.Unix(1e9, 0)
	isRenewed := func(r *v1alpha1.Remediation, denials int, later time.Duration) bool {
		return OfRemediation(r, make([]v1alpha1.Denial, denials), catalog, now.Add(later)).KeepAlive
	}
	assert.True(t, isRenewed(remediation(v1alpha1.StateProposed, "ProposeMode", "NotAllowed"), 0, time.Hour))

	rejected := remediation(v1alpha1.StateRejected, "Rejected", "NotAllowed")
	assert.True(t, isRenewed(rejected, 1, 0))
	assert.False(t, isRenewed(rejected, 0, 0))

	granted := remediation(v1alpha1.StateGranted, "Approved", "AwaitingRetry")
	granted.Status.AllowedAt = &metav1.Time{Time: now}
	assert.True(t, isRenewed(granted, 1, time.Minute))
	assert.False(t, isRenewed(granted, 1, time.Hour))
}
