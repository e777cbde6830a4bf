// Package integration tests the manager process, under its shipped RBAC, on a real API server.
package integration

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// The tests share these. One that restarts the manager or edits the policy does not run in parallel.
var (
	env     *testenv.Env
	manager *testenv.Manager
)

// basePolicy is Apply, except where a namespace's label "mode" says otherwise.
var basePolicy = v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply, Rules: []v1alpha1.PolicyRule{
	{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"mode": "Propose"}},
		Mode:              v1alpha1.ModePropose,
	},
	{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"mode": "Ignore"}}, Mode: v1alpha1.ModeIgnore},
	{Namespaces: []string{"restart-*"}, Restart: v1alpha1.RestartIfStuck},
}}

func TestMain(m *testing.M) {
	testenv.Main(m, testenv.Options{}, func(ctx context.Context, started *testenv.Env) (err error) {
		env = started
		if err := testenv.SetPolicy(ctx, env.Client, basePolicy); err != nil {
			return err
		}
		manager, err = env.StartManager(ctx, testenv.ManagerOptions{Args: testenv.FastTimings})
		return err
	})
}

func restartManager(t *testing.T, meanwhile func()) {
	t.Helper()
	manager.Kill()
	defer func() {
		var err error
		manager, err = env.StartManager(t.Context(), testenv.ManagerOptions{Args: testenv.FastTimings})
		require.NoError(t, err)
	}()
	meanwhile()
}

const widgetGrant = "here: update widgets/finalizers"

var usualRules = testenv.Rules(testenv.Write, "widgets.example.com", "gadgets.example.com", "configmaps", "services")

// newOperator returns an operator with the usual rules and any more, in the given mode.
func newOperator(t *testing.T, mode v1alpha1.Mode, more ...rbacv1.PolicyRule) *testenv.Operator {
	t.Helper()
	op := env.NewOperator(t, slices.Concat(usualRules, more)...)
	if mode != v1alpha1.ModeApply {
		setMode(t, op, mode)
		awaitQuiet(t)
	}
	return op
}

func setMode(t *testing.T, op *testenv.Operator, mode v1alpha1.Mode) {
	t.Helper()
	patch(t, testenv.Namespace(op.Namespace), `{"metadata":{"labels":{"mode":%q}}}`, mode)
}

func patch[T ~string](t *testing.T, object client.Object, format string, value T) {
	t.Helper()
	require.NoError(t,
		env.Client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, value))))
}

func decide(t *testing.T, remediation *v1alpha1.Remediation, approval v1alpha1.Approval) {
	t.Helper()
	patch(t, remediation, `{"spec":{"approval":%q}}`, approval)
}

// refuseOnce has the operator fail at a ConfigMap for a new Widget, and returns the line that it logged.
func refuseOnce(op *testenv.Operator) string {
	widget := op.Owner("Widget", "checkout")
	line := fmt.Sprintf(testenv.Reconciling(widget),
		op.Refusal(testenv.Owned(testenv.ConfigMap(op.Namespace, "checkout-settings"), widget)))
	op.Log.Print(line)
	return line
}

// granted returns an operator that has had its grant, and the line that led to it.
func granted(t *testing.T) (*testenv.Operator, *v1alpha1.Remediation, string) {
	t.Helper()
	op := newOperator(t, v1alpha1.ModeApply)
	line := refuseOnce(op)
	var remediation *v1alpha1.Remediation
	testenv.Eventually(t, func(c *assert.CollectT) {
		all := op.Remediations(c)
		require.Len(c, all, 1)
		require.NotNil(c, all[0].Status.AllowedAt)
		require.NotEmpty(c, all[0].Status.Evidence)
		remediation = &all[0]
	})
	op.AwaitGrants(widgetGrant)
	return op, remediation, line
}

// awaitQuiet returns once the controller has finished with all that happened before the call, so that a
// test can then hold that nothing came of it.
func awaitQuiet(t *testing.T) {
	t.Helper()
	// Watches deliver in order, so once a later refusal has its grant, every earlier change is in a queue.
	// The removal of a needless label shows the same for the changes that the controller lets pile up.
	op, remediation, _ := granted(t)
	patch(t, remediation, `{"metadata":{"labels":{"ownerfix.io/verdict":%q}}}`, v1alpha1.Unconfirmed)
	testenv.Eventually(t, func(c *assert.CollectT) {
		assert.NotContains(c, op.Remediations(c)[0].Labels, v1alpha1.VerdictLabel)
	})
	// Workers finish in any order, so the queues must be seen empty too.
	testenv.Eventually(t, func(c *assert.CollectT) {
		page, err := env.Scrape(t.Context(), manager)
		require.NoError(c, err)
		for _, controller := range []string{`controller="denial"`, `controller="remediation"`} {
			require.Regexp(c, `workqueue_depth\{`+controller, page)
			assert.Zero(c, testenv.Sum(page, "workqueue_depth", controller)+testenv.Sum(page,
				"controller_runtime_active_workers", controller))
		}
	})
}

func metric(t require.TestingT, name string, labels ...string) float64 {
	page, err := env.Scrape(context.Background(), manager)
	require.NoError(t, err)
	return testenv.Sum(page, name, labels...)
}

func kubectl(t require.TestingT, args ...string) string {
	output, err := env.Kubectl(context.Background(), args...)
	require.NoError(t, err)
	return output
}

func keyOf(object client.Object) client.ObjectKey { return client.ObjectKeyFromObject(object) }
