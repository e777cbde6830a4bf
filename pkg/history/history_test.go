package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// timeline is a Remediation with a clock that advances a second at a time.
type timeline struct {
	v1alpha1.Remediation
	second int64
}

func (l *timeline) now() metav1.Time { return metav1.Unix(l.second, 0) }

// reach has the controller find a state, and then look once more with nothing changed.
func (l *timeline) reach(state v1alpha1.RemediationState, reason string) {
	l.Status.State = state
	l.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionGranted, Reason: reason, LastTransitionTime: l.now()}}
	Update(&l.Remediation, l.now())
	l.second++
	Update(&l.Remediation, l.now())
}

func (l *timeline) patch(approval v1alpha1.Approval) {
	l.Generation++
	l.Spec.Approval = approval
}

func (l *timeline) decide(approval v1alpha1.Approval, by, reason string) {
	l.patch(approval)
	l.Spec.Decision = &v1alpha1.DecisionRecord{By: by, At: l.now(), Reason: reason, Generation: l.Generation}
}

func (l *timeline) entries() (lines []string) {
	for _, e := range l.Status.History {
		lines = append(
			lines, strings.Join(strings.Fields(fmt.Sprintln(e.Time.Unix(), e.Decision, e.By, e.State, e.Reason)), " "))
	}
	return lines
}

func TestEachChangeIsRecordedOnce(t *testing.T) {
	var l timeline
	l.reach(v1alpha1.StateProposed, "ProposeMode")
	l.decide(v1alpha1.Approved, "dana", "change 4711")
	l.reach(v1alpha1.StateGranted, "Approved")
	assert.Equal(t, "dana", l.Status.DecidedBy)
	l.decide(v1alpha1.Approved, "eli", "")
	l.reach(v1alpha1.StateRecovered, "Approved")
	l.patch(v1alpha1.Rejected)
	l.reach(v1alpha1.StateRejected, "Rejected")
	assert.Equal(t, "not recorded", l.Status.DecidedBy)
	l.patch("")
	l.reach(v1alpha1.StateProposed, "ProposeMode")
	assert.Empty(t, l.Status.DecidedBy)
	assert.Equal(t, []string{
		"0 Proposed ProposeMode", "1 Approved dana change 4711", "1 Granted Approved", "2 Approved eli",
		"2 Recovered Approved",
		"3 Rejected not recorded", "3 Rejected Rejected", "4 Cleared", "4 Proposed ProposeMode",
	}, l.entries())
}

func TestFlappingDoesNotPushOutTheDecision(t *testing.T) {
	var l timeline
	l.decide(v1alpha1.Rejected, "eli", "")
	l.reach(v1alpha1.StateRejected, "Rejected")
	l.decide(v1alpha1.Approved, "dana", "")
	for range 20 {
		l.reach(v1alpha1.StateBlocked, "WriteRefused")
		l.reach(v1alpha1.StateGranted, "Approved")
	}
	entries := l.entries()
	assert.Len(t, entries, v1alpha1.MaxHistory)
	assert.Equal(t, []string{"1 Approved dana", "32 Granted Approved", "40 Granted Approved"},
		[]string{entries[0], entries[1], entries[9]})
}

func TestAnOlderRemediationKeepsItsTime(t *testing.T) {
	l := timeline{second: 900}
	l.Status.State = v1alpha1.StateGranted
	l.Status.Conditions = []metav1.Condition{
		{Type: v1alpha1.ConditionGranted, Reason: "Automatic", LastTransitionTime: metav1.Unix(5, 0)},
	}
	Update(&l.Remediation, l.now())
	assert.Equal(t, []string{"5 Granted Automatic"}, l.entries())
}
