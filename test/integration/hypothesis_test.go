package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const gadgetGrant = "here: update gadgets/finalizers"

// awaitDisproved waits until the operator's one child has disproved that many guesses.
func awaitDisproved(t *testing.T, op *testenv.Operator, guesses int) (finding v1alpha1.Finding) {
	t.Helper()
	testenv.Eventually(t, func(c *assert.CollectT) {
		denials := op.Denials(c)
		require.Len(c, denials, 1)
		require.Len(c, denials[0].Status.Children, 1)
		finding = denials[0].Status.Children[0]
		require.GreaterOrEqual(c, len(finding.Disproved), guesses)
	})
	return finding
}

func TestAWrongGuessIsWithdrawn(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModeApply)
	child := testenv.ConfigMap(op.Namespace, "")
	child.GenerateName = "release-compile-"
	created := op.Retry(testenv.Owned(child, op.Owner("Gadget", "compile")),
		testenv.Reconciling(op.Owner("Widget", "release")))
	testenv.AwaitClosed(t, created, "the child")
	op.AwaitGrants(gadgetGrant)
	assert.Equal(t, []v1alpha1.GroupResource{widgets}, awaitDisproved(t, op, 1).Disproved[0].Owners)
	assert.Len(t, op.Remediations(t), 1)
}

func TestAGuessStaysWhileAnotherChildNeedsIt(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	widget := op.Owner("Widget", "release")
	right := op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "release-env"), widget), testenv.Reconciling(widget))
	wrong := op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "compile-env"), op.Owner("Gadget", "compile")),
		testenv.Reconciling(widget))
	testenv.Eventually(t, func(c *assert.CollectT) {
		all := op.Remediations(c)
		require.Len(c, all, 1)
		assert.Len(c, all[0].Status.Evidence, 2)
	})
	setMode(t, op, v1alpha1.ModeApply)
	testenv.AwaitClosed(t, right, "the Widget's child")
	testenv.AwaitClosed(t, wrong, "the Gadget's child")
	awaitQuiet(t)
	assert.Equal(t, []string{gadgetGrant, widgetGrant}, op.Grants(t))
}

func TestAnApprovedGuessIsNeverWithdrawn(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "compile-env"), op.Owner("Gadget", "compile")),
		testenv.Reconciling(op.Owner("Widget", "release")))
	decide(t, op.AwaitRemediation(v1alpha1.StateProposed), v1alpha1.Approved)
	awaitDisproved(t, op, 1)
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Len(c, op.Remediations(c), 2, "the runner-up joins it") })
	awaitQuiet(t)
	assert.Len(t, op.Remediations(t), 2)
	assert.Equal(t, []string{widgetGrant}, op.Grants(t))
}

func TestTwoOwnersOnOneChild(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModeApply)
	widget := op.Owner("Widget", "release")
	created := op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "release-compile"), widget,
		op.Owner("Gadget", "compile")), testenv.Reconciling(widget))
	testenv.AwaitClosed(t, created, "the child")
	awaitQuiet(t)
	assert.Equal(t, []string{gadgetGrant, widgetGrant}, op.Grants(t))
}

func TestARestartInMidHypothesisDoesNotLoop(t *testing.T) {
	op := newOperator(t, v1alpha1.ModeApply)
	// The account cannot read the true owner, so no guess helps.
	child := testenv.Owned(testenv.ConfigMap(op.Namespace, "release-compile"), op.Owner("Gizmo", "hidden"))
	op.Owner("Gadget", "compile")
	op.Retry(child, testenv.Reconciling(op.Owner("Widget", "release")))

	first := awaitDisproved(t, op, 1).Disproved[0]
	restartManager(t, func() {})
	op.AwaitDenial(v1alpha1.DenialAmbiguous)
	op.AwaitGrants()
	restartManager(t, func() {})
	awaitQuiet(t)

	finding := awaitDisproved(t, op, 3)
	assert.Equal(t, first, finding.Disproved[0])
	assert.Equal(t, "[widgets.example.com] [gadgets.example.com] [widgets.example.com gadgets.example.com]",
		fmt.Sprint(finding.Disproved[0].Owners, finding.Disproved[1].Owners, finding.Disproved[2].Owners))
	assert.Equal(t, v1alpha1.DenialAmbiguous, finding.State)
	assert.Empty(t, op.Remediations(t))
}

func TestTheBacklogDisprovesNothing(t *testing.T) {
	op, remediation, line := granted(t)
	// Well past the settle time.
	reviewAfter := metav1.NewTime(remediation.Status.AllowedAt.Add(4 * time.Second))
	restartManager(t, func() {
		testenv.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, metav1.Now().Unix(), reviewAfter.Unix()) })
		op.Log.Print(line)
	})
	testenv.Eventually(t, func(c *assert.CollectT) { assert.True(c, reviewAfter.Before(&op.Denials(c)[0].Spec.LastSeen)) })
	awaitQuiet(t)
	assert.Equal(t, remediation.UID, op.AwaitRemediation(v1alpha1.StateGranted).UID)
}

func TestAnAmbiguousOwnerGetsNothingUntilAPersonChoosesIt(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	op.Owner("Gadget", "shared")
	created := op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "shared-env"), op.Owner("Widget", "shared")),
		"sync failed: %s")
	denial := op.AwaitDenial(v1alpha1.DenialAmbiguous)
	candidates := denial.Status.Children[0].Candidates
	assert.Equal(t, []string{"gadgets", "widgets"}, []string{candidates[0].Resource, candidates[1].Resource})
	assert.Contains(t, denial.Status.NextStep, "oc ownerfix approve denial/"+denial.Name)
	assert.Empty(t, op.Remediations(t))

	require.NoError(t, env.Client.Create(t.Context(), &v1alpha1.Remediation{
		ObjectMeta: metav1.ObjectMeta{Name: op.Namespace},
		Spec: v1alpha1.RemediationSpec{
			ServiceAccount: op.Account, Namespace: op.Namespace, Permission: grant.Finalizers(widgets),
			Approval: v1alpha1.Approved,
		},
	}))
	testenv.AwaitClosed(t, created, "the child")
	op.AwaitDenial(v1alpha1.DenialAttributed)
	assert.Equal(t, []string{widgetGrant}, op.Grants(t))
}

func TestATieIsBrokenByTrial(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModeApply)
	created := op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "settings"), op.Owner("Widget", "checkout")),
		"sync failed: %s")
	testenv.AwaitClosed(t, created, "the child")
	op.AwaitGrants(widgetGrant)
	remediation := op.AwaitRemediation(v1alpha1.StateRecovered)
	assert.Equal(t, v1alpha1.ReasonRefusalsStopped, remediation.Status.Condition(v1alpha1.ConditionRecovered).Reason)
	assert.Positive(t, metric(t, "ownerfix_remediations_allowed", `outcome="RefusalsStopped"`))
	for _, decision := range []string{"Granted a permission", "Withdrew a grant"} {
		assert.Regexp(t, decision+`.*"account":"`+op.String()+`","permission":"update gadgets.example.com/finalizers"`,
			manager.Log())
	}
}

func TestAWorkingGrantOutlivesItsDenialThoughAnotherChildDisprovedIt(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	refuseOnce(op)
	fixed := op.AwaitDenial(v1alpha1.DenialAttributed)
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: op.Namespace, Name: "ledger"},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}
	created := op.Retry(testenv.Owned(service, op.Owner("Gadget", "ledger")),
		testenv.Reconciling(testenv.Object("Widget", op.Namespace, "checkout")))
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Len(c, op.Remediations(c)[0].Status.Evidence, 2) })
	setMode(t, op, v1alpha1.ModeApply)
	testenv.AwaitClosed(t, created, "the Service")

	patch(t, fixed, `{"spec":{"lastSeen":%q}}`, time.Now().Add(-25*time.Hour).UTC().Format(time.RFC3339))
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Len(c, op.Denials(c), 1) })
	awaitQuiet(t)
	assert.Equal(t, []string{gadgetGrant, widgetGrant}, op.Grants(t))
}

func TestAPersonsWrongChoiceSaysThatItDidNotHelp(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "settings"), op.Owner("Widget", "checkout")), "sync failed: %s")
	op.AwaitDenial(v1alpha1.DenialAmbiguous)
	// The account cannot read Gizmos, so they are no candidate.
	chosen := grant.NewRemediation(v1alpha1.RemediationSpec{
		ServiceAccount: op.Account, Namespace: op.Namespace, Approval: v1alpha1.Approved,
		Permission: grant.Finalizers(v1alpha1.GroupResource{Group: testenv.Group, Resource: "gizmos"}),
	}, v1alpha1.Inferred)
	require.NoError(t, env.Client.Create(t.Context(), chosen))
	testenv.Eventually(t, func(c *assert.CollectT) {
		status := op.Remediations(c)[0].Status
		assert.Equal(c, v1alpha1.Disproved, status.Verdict)
		assert.Equal(c, v1alpha1.ReasonStillRefused, status.Condition(v1alpha1.ConditionRecovered).Reason)
		assert.Contains(c, status.NextStep, "did not help")
	})
	op.AwaitDenial(v1alpha1.DenialAmbiguous)
	op.AwaitGrants("here: update gizmos/finalizers")
}
