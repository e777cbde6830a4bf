package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/test/testenv"
)

var widgets = v1alpha1.GroupResource{Group: testenv.Group, Resource: "widgets"}

// rbacIn returns the names of the Roles and RoleBindings in the operator's namespace.
func rbacIn(t require.TestingT, op *testenv.Operator) string {
	return kubectl(t, "get", "roles,rolebindings", "-n", op.Namespace, "-o", "jsonpath={.items[*].metadata.name}")
}

func TestProposeWritesNoRBACUntilItBecomesApply(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	refuseOnce(op)
	op.AwaitRemediation(v1alpha1.StateProposed)
	awaitQuiet(t)
	assert.Equal(t, "operator operator", rbacIn(t, op))
	assert.Empty(t, op.Grants(t))

	setMode(t, op, v1alpha1.ModeApply)
	op.AwaitGrants(widgetGrant)
}

func TestGrantsStayWhenApplyEnds(t *testing.T) {
	t.Parallel()
	op, remediation, _ := granted(t)
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModePropose, v1alpha1.ModeIgnore} {
		setMode(t, op, mode)
		awaitQuiet(t)
		assert.Equal(t, []string{widgetGrant}, op.Grants(t), mode)
	}
	// They are even still looked after.
	role, _ := grant.Live(remediation)
	require.NoError(t, env.Client.Delete(t.Context(), role))
	op.AwaitGrants(widgetGrant)
}

func TestIgnoreReadsNoLog(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModeIgnore)
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Zero(c, op.Log.Followers()) })
	refuseOnce(op)
	awaitQuiet(t)
	assert.Empty(t, op.Denials(t))
}

func TestRejectionRemovesTheGrantAndLasts(t *testing.T) {
	t.Parallel()
	op, remediation, line := granted(t)
	decide(t, remediation, v1alpha1.Rejected)
	op.AwaitRemediation(v1alpha1.StateRejected)
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "operator operator", rbacIn(c, op)) })

	require.NoError(t, env.Client.Delete(t.Context(), op.AwaitDenial(v1alpha1.DenialAttributed)))
	op.Log.Print(line)
	op.AwaitDenial(v1alpha1.DenialAttributed)
	awaitQuiet(t)
	assert.Equal(t, remediation.UID, op.AwaitRemediation(v1alpha1.StateRejected).UID)
	assert.Empty(t, op.Grants(t))
}

func TestAClusterWideRejectionVetoesEveryNamespace(t *testing.T) {
	t.Parallel()
	op, _, _ := granted(t)
	veto := &v1alpha1.Remediation{
		ObjectMeta: metav1.ObjectMeta{Name: op.Namespace},
		Spec: v1alpha1.RemediationSpec{
			ServiceAccount: op.Account, Permission: grant.Finalizers(widgets), Approval: v1alpha1.Rejected,
		},
	}
	require.NoError(t, env.Client.Create(t.Context(), veto))
	op.AwaitGrants()
	require.NoError(t, env.Client.Delete(t.Context(), veto))
	op.AwaitGrants(widgetGrant)
}

func TestOnlyANewerRefusalBringsADeletedRemediationBack(t *testing.T) {
	op, remediation, line := granted(t)
	require.NoError(t, env.Client.Delete(t.Context(), remediation))
	op.AwaitDenial(v1alpha1.DenialDismissed)
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "operator operator", rbacIn(c, op)) })

	restartManager(t, func() {})
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Positive(c, metric(c, "ownerfix_denials_total")) })
	awaitQuiet(t)
	assert.Empty(t, op.Remediations(t), "the backlog is not newer")

	testenv.Eventually(t, func(c *assert.CollectT) {
		if len(op.Remediations(c)) == 0 {
			op.Log.Print(line)
		}
		assert.Equal(c, []string{widgetGrant}, op.Grants(c))
	})
}

func TestTheGrantGoesWithTheAccount(t *testing.T) {
	t.Parallel()
	op, _, _ := granted(t)
	require.NoError(t, env.Client.Delete(t.Context(), testenv.ServiceAccount(op.Account)))
	op.AwaitGrants()
	assert.Empty(t, op.Remediations(t))
}

func TestANewAccountInheritsNoApproval(t *testing.T) {
	op := env.NewOperator(t)
	require.NoError(t, env.Client.Create(t.Context(), &v1alpha1.Remediation{
		ObjectMeta: metav1.ObjectMeta{Name: op.Namespace},
		Spec: v1alpha1.RemediationSpec{
			ServiceAccount: op.Account, Namespace: op.Namespace, Permission: grant.Finalizers(widgets),
			Approval: v1alpha1.Approved,
		},
	}))
	op.AwaitRemediation(v1alpha1.StateGranted)

	// Not even when the manager never saw it missing.
	restartManager(t, func() {
		require.NoError(t, env.Client.Delete(t.Context(), testenv.ServiceAccount(op.Account)))
		require.NoError(t, env.Client.Create(t.Context(), testenv.ServiceAccount(op.Account)))
	})
	remediation := op.AwaitRemediation(v1alpha1.StateProposed)
	assert.Empty(t, remediation.Spec.Approval)
	op.AwaitGrants()

	decide(t, remediation, v1alpha1.Approved)
	op.AwaitGrants(widgetGrant)
}

func setRules(t *testing.T, op *testenv.Operator, rules []rbacv1.PolicyRule) {
	t.Helper()
	require.NoError(t, env.Client.Update(t.Context(), testenv.RBAC(op.Account, op.Name, op.Namespace, rules...)[0]))
}

func TestAnAutomaticGrantGoesAGracePeriodAfterTheSafetyRuleStopsHolding(t *testing.T) {
	t.Parallel()
	op, remediation, _ := granted(t)
	changes, err := env.Client.Watch(t.Context(), &v1alpha1.RemediationList{},
		client.MatchingFields{"metadata.name": remediation.Name})
	require.NoError(t, err)
	defer changes.Stop()
	setRules(t, op, testenv.Rules(testenv.Read, "widgets.example.com"))

	ended := meta.FindStatusCondition(op.AwaitRemediation(v1alpha1.StateProposed).Status.Conditions,
		v1alpha1.ConditionGranted)
	op.AwaitGrants()
	var lapsed *metav1.Time
	for lapsed == nil {
		status := (<-changes.ResultChan()).Object.(*v1alpha1.Remediation).Status
		require.Equal(t, v1alpha1.StateGranted, status.State, "it went with no grace period")
		lapsed = status.LapsedAt
	}
	assert.GreaterOrEqual(t, ended.LastTransitionTime.Sub(lapsed.Time), 5*time.Second)
}

func TestOtherRBACReplacesTheGrantWithNoMomentUncovered(t *testing.T) {
	t.Parallel()
	op, _, _ := granted(t)
	child := testenv.Owned(testenv.ConfigMap(op.Namespace, "probe"), op.Owner("Widget", "probe"))
	setRules(t, op, append(testenv.Rules([]string{"update"}, "widgets/finalizers.example.com"), usualRules...))

	var refusals []error
	testenv.Eventually(t, func(c *assert.CollectT) {
		grants := op.Grants(c)
		for range 10 {
			if err := op.Client.Create(t.Context(), child.DeepCopy(), client.DryRunAll); err != nil {
				refusals = append(refusals, err)
			}
		}
		assert.Empty(c, grants)
	})
	assert.Empty(t, refusals)
	op.AwaitRemediation(v1alpha1.StateCovered)

	setRules(t, op, usualRules)
	op.AwaitGrants(widgetGrant)
}

func TestAnEditedOrDeletedGrantIsRestored(t *testing.T) {
	t.Parallel()
	op, remediation, _ := granted(t)
	role, binding := grant.Live(remediation)
	for _, tamper := range []func(){
		func() { patch(t, role, `{"rules":[{"apiGroups":[""],"resources":[%q],"verbs":["get"]}]}`, "secrets") },
		func() { patch(t, binding, `{"subjects":[{"kind":"User","name":%q}]}`, "someone") },
		func() { require.NoError(t, env.Client.Delete(t.Context(), role)) },
		func() { require.NoError(t, env.Client.Delete(t.Context(), binding)) },
	} {
		tamper()
		op.AwaitGrants(widgetGrant)
	}

	rebound := testenv.RBAC(op.Account, binding.GetName(), op.Namespace)[1].(*rbacv1.RoleBinding)
	rebound.RoleRef = rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}
	testenv.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, client.IgnoreNotFound(env.Client.Delete(t.Context(), binding)))
		require.NoError(c, env.Client.Create(t.Context(), rebound.DeepCopy()))
	})
	op.AwaitGrants(widgetGrant)
}

func TestOrphanedGrantsAreSwept(t *testing.T) {
	t.Parallel()
	op := env.NewOperator(t)
	require.NoError(t, testenv.Create(t.Context(), env.Client,
		testenv.RBAC(op.Account, access.GrantPrefix+op.Namespace, op.Namespace)...))
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "operator operator", rbacIn(c, op)) })
}

func TestADenialExpiresAndItsRemediationStays(t *testing.T) {
	t.Parallel()
	op, _, _ := granted(t)
	patch(t, op.AwaitDenial(v1alpha1.DenialAttributed), `{"spec":{"lastSeen":%q}}`,
		time.Now().Add(-25*time.Hour).UTC().Format(time.RFC3339))
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, op.Denials(c)) })
	awaitQuiet(t)
	assert.NotEmpty(t, op.AwaitRemediation(v1alpha1.StateGranted).Status.Evidence)
}

func TestAccountScopeGivesOneGrantForAllNamespaces(t *testing.T) {
	wide := basePolicy
	wide.Scope = v1alpha1.ScopeAccount
	require.NoError(t, testenv.SetPolicy(t.Context(), env.Client, wide))
	defer func() { require.NoError(t, testenv.SetPolicy(t.Context(), env.Client, basePolicy)) }()
	awaitQuiet(t)

	op := env.NewOperator(t)
	require.NoError(t,
		testenv.Create(t.Context(), env.Client, testenv.RBAC(op.Account, op.Namespace, "", usualRules...)...))
	for i := range 3 {
		widget := testenv.Object("Widget", fmt.Sprint(op.Namespace, "-", i), "checkout")
		require.NoError(t, testenv.Create(t.Context(), env.Client, testenv.Namespace(widget.GetNamespace()), widget))
		defer testenv.AwaitClosed(t, op.Retry(testenv.Owned(testenv.ConfigMap(widget.GetNamespace(), "settings"),
			widget), testenv.Reconciling(widget)), "the child")
	}
	op.AwaitGrants("*: update widgets/finalizers")
}

func TestARejectionInOneNamespaceHoldsAgainstAClusterWideGrant(t *testing.T) {
	op := env.NewOperator(t)
	require.NoError(t,
		testenv.Create(t.Context(), env.Client, testenv.RBAC(op.Account, op.Namespace, "", usualRules...)...))
	refuseOnce(op)
	decide(t, op.AwaitRemediation(v1alpha1.StateGranted), v1alpha1.Rejected)
	op.AwaitGrants()

	wide := basePolicy
	wide.Scope = v1alpha1.ScopeAccount
	require.NoError(t, testenv.SetPolicy(t.Context(), env.Client, wide))
	defer func() { require.NoError(t, testenv.SetPolicy(t.Context(), env.Client, basePolicy)) }()
	awaitQuiet(t)
	widget := testenv.Object("Widget", "other-"+op.Namespace[5:], "checkout")
	require.NoError(t, testenv.Create(t.Context(), env.Client, testenv.Namespace(widget.GetNamespace()), widget))
	child := testenv.Owned(testenv.ConfigMap(widget.GetNamespace(), "settings"), widget)
	testenv.AwaitClosed(t, op.Retry(child, testenv.Reconciling(widget)), "the child")

	// Nor does a person's approval of the wider grant undo it.
	require.NoError(t, env.Client.Create(t.Context(), &v1alpha1.Remediation{
		ObjectMeta: metav1.ObjectMeta{Name: op.Namespace},
		Spec: v1alpha1.RemediationSpec{
			ServiceAccount: op.Account, Permission: grant.Finalizers(widgets), Approval: v1alpha1.Approved,
		},
	}))
	testenv.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "Rejected",
			kubectl(c, "get", "remediations.ownerfix.io", op.Namespace, "-o", "jsonpath={.status.state}"))
	})
	assert.Equal(t, []string{widget.GetNamespace() + ": update widgets/finalizers"}, op.Grants(t))
}
