package admin

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// audited returns the audit log's annotation for each accepted decision on a Remediation.
func audited(t require.TestingT, name string) (decisions []string) {
	log, err := os.ReadFile(auditLog)
	require.NoError(t, err)
	for line := range strings.Lines(string(log)) {
		var event auditv1.Event
		require.NoError(t, json.Unmarshal([]byte(line), &event))
		decision := event.Annotations["ownerfix-decisions/decision"]
		if decision != "" && event.ObjectRef.Name == name && event.ResponseStatus.Code < 300 {
			decisions = append(decisions, decision)
		}
	}
	return decisions
}

func testDecisionIsRecorded(t *testing.T) {
	operator, remediation := proposed(t)
	output := failure(t, "approve", remediation.Name, "--as=dana", "--yes", "--reason="+strings.Repeat("x", 257))
	assert.Contains(t, output, "--reason is longer than 256 characters")

	before := time.Now().Truncate(time.Second)
	output = plugin(t, "approve", remediation.Name, "--as=dana", "--yes", "--reason=change 4711")
	assert.Contains(t, output, "This adds no power")
	operator.AwaitGrants(widgetGrant)
	testenv.Eventually(t, func(t *assert.CollectT) {
		assert.Regexp(t, ` dana\n`, kubectl(t, "get", "ofr", remediation.Name, "-o", "wide"))
	})
	record := stored(t, remediation.Name).RecordedDecision()
	require.NotNil(t, record)
	assert.Equal(t, "dana: change 4711", record.By+": "+record.Reason)
	assert.WithinRange(t, record.At.Time, before, time.Now())

	output = plugin(t, "reject", "ofr/"+remediation.Name, "--as=dana", "--yes")
	assert.Regexp(t, `Decided: +Approved by dana at \S+, because "change 4711"`, output)
	operator.AwaitGrants()
	assert.Empty(t, stored(t, remediation.Name).RecordedDecision().Reason, "the earlier reason was for the approval")

	history := operator.AwaitRemediation(v1alpha1.StateRejected).Status.History
	var entries []string
	for _, entry := range history {
		entries = append(entries, unwrapped(fmt.Sprintln(entry.Decision, entry.By, entry.State, entry.Reason)))
	}
	assert.Equal(t, []string{"Proposed ProposeMode", "Approved dana change 4711"}, entries[:2])
	assert.Equal(t, []string{"Rejected dana", "Rejected Rejected"}, entries[len(entries)-2:])

	what := fmt.Sprintf("update widgets/finalizers of group example.com for %s in namespace %s",
		operator.Account, operator.Namespace)
	testenv.Eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []string{"Approved by dana: " + what + ". Reason: change 4711", "Rejected by dana: " + what},
			audited(t, remediation.Name))
	})
}

// logged returns the decisions about the account in the manager's log, as "message (reason)".
func logged(t require.TestingT, operator *testenv.Operator) (decisions []string) {
	for line := range strings.Lines(dayTwoManager.Log()) {
		var entry struct{ Logger, Msg, Account, Permission, Namespace, Reason string }
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Logger != "decision" || entry.Account != operator.String() {
			continue
		}
		assert.Equal(t, "update widgets.example.com/finalizers", entry.Permission)
		assert.Equal(t, operator.Namespace, entry.Namespace)
		decisions = append(decisions, entry.Msg+" ("+entry.Reason+")")
	}
	return decisions
}

func testDecisionsAreLoggedOnce(t *testing.T) {
	operator, remediation := proposed(t)
	want := []string{"Proposed a permission (ProposeMode)"}
	expect := func(decision string) {
		want = append(want, decision)
		testenv.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, want, logged(t, operator)) })
	}
	plugin(t, "approve", remediation.Name, "--yes")
	expect("Granted a permission (Approved)")
	// Neither a second approval nor the operator's recovery is a new grant.
	plugin(t, "approve", remediation.Name, "--yes", "--as=dana")
	operator.AwaitRemediation(v1alpha1.StateRecovered)
	// A cluster-admin's reject could remove the grant before the controller does.
	plugin(t, "reject", remediation.Name, "--yes")
	expect("Withdrew a grant (Rejected)")
	plugin(t, "approve", remediation.Name, "--yes")
	expect("Granted a permission (Approved)")
}

func testAnothersNameIsRefused(t *testing.T) {
	_, remediation := proposed(t)
	decide := func(by string, generation int64) error {
		_, err := env.Kubectl(t.Context(), "patch", "ofr", remediation.Name, "--as=dana", "--type=merge", "-p", fmt.Sprintf(
			`{"spec":{"approval":"Rejected","decision":{"by":%q,"at":"2026-01-01T00:00:00Z","generation":%d}}}`, by, generation))
		return err
	}
	require.ErrorContains(t, decide("vic", remediation.Generation+1), "must be your own user name, dana")
	require.ErrorContains(t, decide("dana", remediation.Generation+2), "the generation that this change produces")
	require.NoError(t, decide("dana", remediation.Generation+1))

	require.ErrorContains(t, patch(t, remediation, `{"spec":{"decision":{"reason":"edited by another"}}}`),
		"your own user name")
	duplicate := &v1alpha1.Remediation{Spec: stored(t, remediation.Name).Spec}
	duplicate.Name, duplicate.Spec.Decision.Generation = remediation.Name+"-duplicate", 1
	require.ErrorContains(t, env.Client.Create(t.Context(), duplicate), "your own user name")

	require.NoError(t, patch(t, remediation, `{"metadata":{"labels":{"team":"shop"}}}`))
	assert.Equal(t, "dana", remediation.DecidedBy(), "a label is no decision")
}

func testPlainPatch(t *testing.T) {
	operator, remediation := proposed(t)
	plugin(t, "approve", remediation.Name, "--as=dana", "--yes")
	operator.AwaitGrants(widgetGrant)

	for _, approval := range []string{"Rejected", "Approved"} {
		require.NoError(t, patch(t, remediation, `{"spec":{"approval":"`+approval+`"}}`))
		assert.Equal(t, v1alpha1.NotRecorded, remediation.DecidedBy())
	}
	testenv.Eventually(t, func(t *assert.CollectT) {
		assert.Nil(t, stored(t, remediation.Name).Spec.Decision)
		assert.Equal(t, v1alpha1.NotRecorded, stored(t, remediation.Name).Status.DecidedBy)
		assert.Len(t, audited(t, remediation.Name), 3)
	})
	operator.AwaitGrants(widgetGrant)
	output, _ := run("reject", remediation.Name)
	assert.Regexp(t, `Decided: +Approved; by whom is not recorded`, output)
}

func testViewerCannotDecide(t *testing.T) {
	_, remediation := proposed(t)
	assert.Contains(t, failure(t, "approve", remediation.Name, "--as=vic", "--yes"), `User "vic" cannot patch`)
	assert.Empty(t, stored(t, remediation.Name).Spec.Approval)
}
