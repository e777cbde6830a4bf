package witness

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

func TestMatchConditionsKeepWritesAway(t *testing.T) {
	o := env.NewOperator(t, finalize("deployments/finalizers.apps")...)
	clusterWide(t, o, slices.Concat(
		testenv.Rules(testenv.Write, "configmaps", "events", "namespaces", "leases.coordination.k8s.io",
			"subjectaccessreviews.authorization.k8s.io"),
		finalize("widgets/finalizers.example.com"))...)
	child := func(name string, owners ...*unstructured.Unstructured) *corev1.ConfigMap {
		return testenv.Owned(testenv.ConfigMap(o.Namespace, name), owners...)
	}
	stored := func(object *corev1.ConfigMap) *corev1.ConfigMap {
		require.NoError(t, env.Client.Create(t.Context(), object))
		return object
	}
	deployment := owner("Deployment")
	deployment.SetAPIVersion("apps/v1")
	loose, edited, orphaned := child("loose",
		owner("Gadget")), stored(child("edited", owner("Gadget"))), stored(child("orphaned", owner("Gadget")))
	loose.OwnerReferences[0].BlockOwnerDeletion, edited.Data, orphaned.OwnerReferences = nil, map[string]string{"a": "b"}, nil
	doomed := child("doomed", owner("Gadget")).ObjectMeta
	review := &authorizationv1.SubjectAccessReview{
		ObjectMeta: metav1.ObjectMeta{OwnerReferences: doomed.OwnerReferences},
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "x", ResourceAttributes: &authorizationv1.ResourceAttributes{},
		},
	}

	before := calls(t)
	for name, tc := range map[string]struct {
		write   write
		refusal string
	}{
		"no owner":                      {write: create(o.Client, child("plain"))},
		"no namespace":                  {write: create(o.Client, testenv.Namespace(o.Namespace+"-too"))},
		"an owner that does not block":  {write: create(o.Client, loose)},
		"an owner that it may finalize": {write: create(o.Client, child("owned", owner("Widget")))},
		"a built-in owner, by a Role":   {write: create(o.Client, child("built-in", deployment))},
		"an admin's several owners":     {write: create(env.Client, child("shared", owner("Mesh"), owner("Gadget")))},
		"owners left as they were":      {write: update(o.Client, edited)},
		"an owner removed, with delete": {write: update(o.Client, orphaned)},
		"a lease":                       {create(o.Client, &coordinationv1.Lease{ObjectMeta: doomed}), noFinalizers},
		"an Event": {
			create(o.Client, &corev1.Event{ObjectMeta: doomed,
				InvolvedObject: corev1.ObjectReference{Namespace: o.Namespace}}), noFinalizers,
		},
		"an access review": {create(o.Client, review), "must be empty"},
		"ownerfix's own namespace": {
			create(o.Client, testenv.Owned(testenv.ConfigMap(testenv.Controller.Namespace, "doomed"), owner("Gadget"))),
			noFinalizers,
		},
	} {
		t.Run(name, func(t *testing.T) {
			tc.write.ends(t, tc.refusal)
			after := calls(t)
			assert.Equal(t, before, after)
			before = after
		})
	}

	o.Refusal(child("dry-run", owner("Gadget")))
	assert.Equal(t, before, calls(t), "a dry run")
	assert.Empty(t, o.Denials(t))
	create(o.Client, child("doomed", owner("Gadget"))).ends(t, noFinalizers)
	assert.Equal(t, before+1, calls(t), "a doomed write")
}

func TestAHealthyWriteThatIsSentIsLeftAlone(t *testing.T) {
	byName := finalize("mice/finalizers.example.com")
	byName[0].ResourceNames = []string{"main"}
	o := env.NewOperator(t, slices.Concat(usual, byName)...)
	child := testenv.Owned(testenv.ConfigMap(o.Namespace, ""), owner("Mouse"))
	child.GenerateName, child.Data = "settings-", map[string]string{"a": "b"}

	before := requests(t, witness, `outcome="passed"`)
	create(o.Client, child).isWitnessed(t, "", func(c *assert.CollectT) {
		assert.Greater(c, requests(c, witness, `outcome="passed"`), before)
	})
	assert.Empty(t, o.Denials(t))
	var children corev1.ConfigMapList
	require.NoError(t, env.Client.List(t.Context(), &children, client.InNamespace(o.Namespace)))
	assert.Equal(t, child.OwnerReferences, children.Items[0].OwnerReferences)
	assert.Equal(t, child.Data, children.Items[0].Data)
}

func TestNothingIsRecordedWithThePluginOff(t *testing.T) {
	plain, err := testenv.Start(t.Context(), testenv.Options{
		Install: "config/witness", Configure: func(args *envtest.Arguments) { args.Disable("enable-admission-plugins") },
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, plain.Stop()) })
	require.NoError(t,
		testenv.SetPolicy(t.Context(), plain.Client, v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply}))
	w, err := plain.StartWitness(t.Context(), testenv.ManagerOptions{})
	require.NoError(t, err)
	t.Cleanup(w.Stop)

	o := plain.NewOperator(t, usual...)
	child := testenv.Owned(testenv.ConfigMap(o.Namespace, ""), owner("Widget"))
	child.GenerateName = "settings-"
	create(o.Client, child).isWitnessed(t, "", func(c *assert.CollectT) {
		assert.Positive(c, requests(c, w, `outcome="not_enforced"`))
	})
	assert.Empty(t, o.Denials(t))
	awaitHealth(t, plain, v1alpha1.ReasonNotEnforced)
	page, err := plain.Scrape(t.Context(), w.Manager)
	require.NoError(t, err)
	assert.Zero(t, testenv.Sum(page, "ownerfix_witness_holds_total"))
}
