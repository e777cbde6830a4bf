package integration

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/test/testenv"
)

func TestWhatWaitsForAPerson(t *testing.T) {
	t.Parallel()
	readOnly := slices.Concat(testenv.Rules(testenv.Read, "widgets.example.com"),
		testenv.Rules(testenv.Write, "configmaps"))
	byName := testenv.Rules(testenv.Write, "widgets.example.com", "configmaps")
	byName[0].ResourceNames = []string{"checkout"}
	for _, tc := range []struct {
		namespace string
		rules     []rbacv1.PolicyRule
		reason    string
	}{
		{"reads-the-owner", readOnly, v1alpha1.ReasonAddsPower},
		{"writes-it-by-name", byName, v1alpha1.ReasonAddsPower},
		{"kube-example", usualRules, v1alpha1.ReasonPlatformAccount},
	} {
		op := env.NewOperatorAs(t, access.Account{Namespace: tc.namespace, Name: "operator"}, tc.rules...)
		refuseOnce(op)
		remediation := op.AwaitRemediation(v1alpha1.StateProposed)
		assert.Equal(t, tc.reason,
			meta.FindStatusCondition(remediation.Status.Conditions, v1alpha1.ConditionNeedsApproval).Reason)
		assert.Empty(t, op.Grants(t))
		decide(t, remediation, v1alpha1.Approved)
		op.AwaitGrants(widgetGrant)
	}
}

func TestARoleBindingEarnsNoGrantOnAClusterScopedOwner(t *testing.T) {
	t.Parallel()
	op := env.NewOperator(t, testenv.Rules(testenv.Write, "fleets.example.com", "configmaps")...)
	require.NoError(t, testenv.Create(t.Context(), env.Client,
		testenv.RBAC(op.Account, op.Namespace, "", testenv.Rules(testenv.Read, "fleets.example.com")...)...))
	fleet := op.Owner("Fleet", op.Namespace)
	created := op.Retry(testenv.Owned(testenv.ConfigMap(op.Namespace, "settings"), fleet), testenv.Reconciling(fleet))
	remediation := op.AwaitRemediation(v1alpha1.StateProposed)
	assert.Empty(t, op.Grants(t))

	decide(t, remediation, v1alpha1.Approved)
	testenv.AwaitClosed(t, created, "the child")
	op.AwaitGrants("*: update fleets/finalizers")
}

func TestDeleteIsGrantedByNameAndOnlyByAnAdmin(t *testing.T) {
	t.Parallel()
	op := env.NewOperator(
		t, testenv.Rules(testenv.Edit, "configmaps", "widgets.example.com", "widgets/finalizers.example.com")...)
	widget := op.Owner("Widget", "checkout")
	adopt := func(name string) error {
		child := testenv.ConfigMap(op.Namespace, name)
		require.NoError(t, client.IgnoreAlreadyExists(env.Client.Create(t.Context(), child)))
		return op.Client.Update(t.Context(), testenv.Owned(child, widget))
	}
	refuse := func(name string) {
		testenv.Eventually(t, func(c *assert.CollectT) { require.ErrorContains(c, adopt(name), "you can't delete") })
		op.Log.Print(fmt.Sprintf(testenv.Reconciling(widget), adopt(name)))
	}
	refuse("first")
	remediation := op.AwaitRemediation(v1alpha1.StateProposed)
	decide(t, remediation, v1alpha1.Approved)
	testenv.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, op.Remediations(c)[0].Status.NextStep, "ownerfix cannot grant delete")
	})
	assert.Empty(t, op.Grants(t))

	role, binding := grant.Live(remediation)
	require.NoError(t, testenv.Create(t.Context(), env.Client, role, binding))
	op.AwaitRemediation(v1alpha1.StateGranted)
	require.NoError(t, adopt("first"))

	refuse("second")
	remediation = op.AwaitRemediation(v1alpha1.StateProposed)
	assert.Equal(t, []string{"first", "second"}, remediation.Spec.Permission.ResourceNames)
	assert.Empty(t, remediation.Spec.Approval)
	assert.Equal(t, []string{"here: delete configmaps first"}, op.Grants(t))

	testenv.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, op.Remediations(c)[0].Status.NextStep, "may still delete first")
	})

	decide(t, remediation, v1alpha1.Rejected)
	op.AwaitGrants()
}

func TestADeleteGoesWithItsApproval(t *testing.T) {
	t.Parallel()
	op := env.NewOperator(t)
	remediation := &v1alpha1.Remediation{ObjectMeta: metav1.ObjectMeta{Name: op.Namespace}, Spec: v1alpha1.RemediationSpec{
		ServiceAccount: op.Account, Namespace: op.Namespace, Permission: grant.Delete(widgets, "a"),
		Approval: v1alpha1.Approved,
	}}
	require.NoError(t, env.Client.Create(t.Context(), remediation))
	op.AwaitRemediation(v1alpha1.StateProposed)
	role, binding := grant.Live(remediation)
	require.NoError(t, testenv.Create(t.Context(), env.Client, role, binding))
	op.AwaitRemediation(v1alpha1.StateGranted)

	kubectl(t, "patch", "remediations.ownerfix.io", remediation.Name, "--type=merge", "-p", `{"spec":{"approval":null}}`)
	op.AwaitRemediation(v1alpha1.StateProposed)
	op.AwaitGrants()
}

// A grant and its approval reach the manager through different watches, in either order. It takes many
// pairs for a grant to come first.
func TestADeleteGrantThatOvertakesItsApprovalStays(t *testing.T) {
	op := env.NewOperator(t)
	newDelete := func(name string) *v1alpha1.Remediation {
		return &v1alpha1.Remediation{ObjectMeta: metav1.ObjectMeta{Name: op.Namespace + name}, Spec: v1alpha1.RemediationSpec{
			ServiceAccount: op.Account, Namespace: op.Namespace, Permission: grant.Delete(widgets, name),
		}}
	}
	// Once this is proposed, the manager knows the account and the namespace.
	require.NoError(t, env.Client.Create(t.Context(), newDelete("first")))
	op.AwaitRemediation(v1alpha1.StateProposed)

	remediations := make([]*v1alpha1.Remediation, 200)
	for i := range remediations {
		remediations[i] = newDelete(strconv.Itoa(i))
	}
	writeAll := func(want v1alpha1.RemediationState, write func(*v1alpha1.Remediation) error) {
		var writes errgroup.Group
		writes.SetLimit(32)
		for _, remediation := range remediations {
			writes.Go(func() error { return write(remediation) })
		}
		require.NoError(t, writes.Wait())
		for _, remediation := range remediations {
			testenv.Eventually(t, func(c *assert.CollectT) {
				require.NoError(c, env.Client.Get(t.Context(), client.ObjectKeyFromObject(remediation), remediation))
				assert.Equal(c, want, remediation.Status.State)
			})
		}
	}
	decide := func(r *v1alpha1.Remediation, approval v1alpha1.Approval) error {
		before := r.DeepCopy()
		r.Spec.Approval = approval
		return env.Client.Patch(t.Context(), r, client.MergeFrom(before))
	}
	writeGrant := func(r *v1alpha1.Remediation) error {
		role, binding := grant.Live(r)
		return testenv.Create(t.Context(), env.Client, role, binding)
	}

	t.Log("Each is new")
	writeAll(v1alpha1.StateGranted, func(r *v1alpha1.Remediation) error {
		r.Spec.Approval = v1alpha1.Approved
		return errors.Join(env.Client.Create(t.Context(), r), writeGrant(r))
	})
	t.Log("Each was rejected before")
	writeAll(v1alpha1.StateRejected, func(r *v1alpha1.Remediation) error { return decide(r, v1alpha1.Rejected) })
	op.AwaitGrants()
	writeAll(v1alpha1.StateGranted, func(r *v1alpha1.Remediation) error {
		return errors.Join(decide(r, v1alpha1.Approved), writeGrant(r))
	})

	for _, remediation := range remediations {
		require.NoError(t, env.Client.Delete(t.Context(), remediation))
	}
	op.AwaitGrants()
}

func TestTheFence(t *testing.T) {
	t.Parallel()
	// A twin of the controller's account that is a cluster-admin: only the fence can stop it.
	twin := env.NewOperatorAs(t, access.Account{Namespace: "fenced", Name: testenv.Controller.Name})
	admin := testenv.RBAC(twin.Account, "fenced", "")[1].(*rbacv1.ClusterRoleBinding)
	admin.RoleRef.Name = "cluster-admin"
	require.NoError(t, env.Client.Create(t.Context(), admin))

	type change = func(*rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding)
	write := func(edit change) error {
		objects := testenv.RBAC(twin.Account, access.GrantPrefix+"fenced", "", grant.Rule(grant.Finalizers(widgets)))
		edit(objects[0].(*rbacv1.ClusterRole), objects[1].(*rbacv1.ClusterRoleBinding))
		return testenv.Create(t.Context(), client.NewDryRunClient(twin.Client), objects...)
	}
	type (
		role    = rbacv1.ClusterRole
		binding = rbacv1.ClusterRoleBinding
	)
	testenv.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, write(func(*role, *binding) {}))
		require.ErrorContains(c, write(func(r *role, _ *binding) { r.Name = "other" }), "named ownerfix:grant:*")
	})
	for name, tc := range map[string]struct {
		edit change
		want string
	}{
		"a binding of another name": {func(_ *role, b *binding) { b.Name = "other" }, "named ownerfix:grant:*"},
		"an aggregation label": {func(r *role, _ *binding) {
			r.Labels = map[string]string{"rbac.authorization.k8s.io/aggregate-to-view": "true"}
		}, "its own labels"},
		"an aggregation rule": {func(r *role, _ *binding) {
			r.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: make([]metav1.LabelSelector, 1)}
		}, "no aggregationRule"},
		"no rule":       {func(r *role, _ *binding) { r.Rules = nil }, "only update on one"},
		"a second rule": {func(r *role, _ *binding) { r.Rules = append(r.Rules, r.Rules[0]) }, "only update on one"},
		"another verb": {
			func(r *role, _ *binding) { r.Rules[0].Verbs = []string{"update", "delete"} }, "only update on one",
		},
		"another resource": {
			func(r *role, _ *binding) { r.Rules[0].Resources = []string{"secrets"} }, "only update on one",
		},
		"a second resource": {
			func(r *role, _ *binding) { r.Rules[0].Resources = []string{"a/finalizers", "b/finalizers"} },
			"only update on one",
		},
		"every resource": {
			func(r *role, _ *binding) { r.Rules[0].Resources = []string{"*/finalizers"} }, "only update on one",
		},
		"every group": {func(r *role, _ *binding) { r.Rules[0].APIGroups = []string{"*"} }, "only update on one"},
		"a URL": {func(r *role, _ *binding) {
			r.Rules[0] = rbacv1.PolicyRule{NonResourceURLs: []string{"*"}, Verbs: []string{"update"}}
		}, "only update on one"},
		"another role": {func(_ *role, b *binding) { b.RoleRef.Name = "cluster-admin" }, "role of the same name"},
		"a group": {func(_ *role, b *binding) {
			b.Subjects = []rbacv1.Subject{{Kind: "Group", Name: "system:authenticated"}}
		}, "one ServiceAccount"},
		"two accounts": {
			func(_ *role, b *binding) { b.Subjects = append(b.Subjects, b.Subjects[0]) }, "one ServiceAccount",
		},
	} {
		assert.ErrorContains(t, write(tc.edit), tc.want, name)
	}

	narrower := testenv.RBAC(twin.Account, access.GrantPrefix+"fenced", twin.Namespace)[1].(*rbacv1.RoleBinding)
	narrower.RoleRef.Kind = "ClusterRole"
	assert.ErrorContains(t, twin.Client.Create(t.Context(), narrower, client.DryRunAll), "same name and scope")

	controller, err := env.ClientFor(testenv.Controller.Username())
	require.NoError(t, err)
	assert.ErrorContains(t, controller.Delete(t.Context(), admin, client.DryRunAll), "named ownerfix:grant:*")
	assert.ErrorContains(t, controller.Update(t.Context(), testenv.RBAC(twin.Account, twin.Name, twin.Namespace)[0],
		client.DryRunAll), "named ownerfix:grant:*")
}

func TestTheControllersCeilingIsLow(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"escalate", "clusterroles"}, {"bind", "clusterroles"}, {"impersonate", "serviceaccounts"},
		{"get", "nodes", "--subresource=proxy"},
		{"get", "secrets"}, {"list", "secrets"}, {"list", "widgets.example.com"}, {"delete", "configmaps"},
		{"update", "validatingadmissionpolicies"}, {"delete", "validatingadmissionpolicybindings"},
		{"create", "mutatingwebhookconfigurations"},
	} {
		output, _ := env.Kubectl(t.Context(), slices.Concat(
			[]string{"auth", "can-i", "--as", testenv.Controller.Username(), "-n", testenv.Controller.Namespace}, args)...)
		assert.Regexp(t, `(?m)^no$`, output, args)
	}
}
