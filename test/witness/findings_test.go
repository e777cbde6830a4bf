package witness

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

func TestTheFirstWriteSucceedsWithExactlyItsGrants(t *testing.T) {
	for name, tc := range map[string]struct {
		here, everywhere []rbacv1.PolicyRule
		owners, want     []string
	}{
		"one owner": {owners: []string{"Widget"}, want: []string{"here: update widgets/finalizers"}},
		"two owners": {
			owners: []string{"Widget", "Gadget"},
			want:   []string{"here: update widgets/finalizers", "here: update gadgets/finalizers"},
		},
		"the second of two owners": {
			everywhere: finalize("widgets/finalizers.example.com"),
			owners:     []string{"Widget", "Gadget"}, want: []string{"here: update gadgets/finalizers"},
		},
		"more owners than the match conditions read": {
			owners: slices.Repeat([]string{"Widget"}, 500), want: []string{"here: update widgets/finalizers"},
		},
		"an irregular plural": {
			owners: []string{"Mouse"}, want: []string{"here: update mice/finalizers"},
		},
		"a rule for a misspelt plural": {
			everywhere: finalize("meshs/finalizers.example.com"),
			owners:     []string{"Mesh"}, want: []string{"here: update meshes/finalizers"},
		},
		"a cluster-scoped owner that a Role seems to cover": {
			here: finalize("fleets/finalizers.example.com"), everywhere: testenv.Rules(testenv.Write, "fleets.example.com"),
			owners: []string{"Fleet"}, want: []string{"*: update fleets/finalizers"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := env.NewOperator(t, slices.Concat(usual, tc.here)...)
			clusterWide(t, o, tc.everywhere...)
			child := testenv.ConfigMap(o.Namespace, "settings")
			for _, kind := range tc.owners {
				testenv.Owned(child, owner(kind))
			}
			o.Refusal(child.DeepCopy())
			require.NoError(t, create(o.Client, child)(t.Context()))

			assert.ElementsMatch(t, tc.want, o.Grants(t))
			testenv.Eventually(t, func(c *assert.CollectT) {
				for _, remediation := range o.Remediations(c) {
					assert.Equal(c, v1alpha1.Exact, remediation.Confidence())
					assert.Equal(c, v1alpha1.ReasonPrevented,
						remediation.Status.Condition(v1alpha1.ConditionRecovered).Reason)
				}
			})
			assert.Equal(t, v1alpha1.SourceWitness, o.AwaitDenial(v1alpha1.DenialAttributed).Spec.Children[0].Source)
		})
	}
}

func TestNoGuessIsGrantedForAWitnessedWrite(t *testing.T) {
	o := env.NewOperator(t, usual...)
	misleading := o.Owner("Widget", "release")
	child := testenv.Owned(testenv.ConfigMap(o.Namespace, ""), o.Owner("Gadget", "compile"))
	child.GenerateName = "release-env-"
	// The log tells of the write before the witness can.
	o.Log.Print(fmt.Sprintf(testenv.Reconciling(misleading), o.Refusal(child.DeepCopy())))
	o.AwaitDenial(v1alpha1.DenialPending)

	testenv.AwaitClosed(t, o.Retry(child, testenv.Reconciling(misleading)), "the child")
	assert.Equal(t, []string{"here: update gadgets/finalizers"}, o.Grants(t))
	denial := o.AwaitDenial(v1alpha1.DenialAttributed)
	require.Len(t, denial.Status.Children, 1, "the log and the witness tell of one child")
	assert.Empty(t, denial.Status.Children[0].Disproved)
}

func TestAWriteThatWasNotWitnessedIsStillInferred(t *testing.T) {
	o := env.NewOperator(t, usual...)
	widget := o.Owner("Widget", "shop")
	o.Log.Print(fmt.Sprintf(testenv.Reconciling(widget),
		o.Refusal(testenv.Owned(testenv.ConfigMap(o.Namespace, "shop-css"), widget))))
	o.AwaitGrants("here: update widgets/finalizers")
	assert.Equal(t, v1alpha1.Inferred, o.Remediations(t)[0].Confidence())
}

func TestAdoptionWaitsForAPersonAndKeepsNoContent(t *testing.T) {
	const content = "correct-horse-battery"
	o := env.NewOperator(
		t, slices.Concat(testenv.Rules(testenv.Edit, "secrets"), testenv.Rules(testenv.Read, "widgets.example.com"))...)
	child := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: "login", Annotations: map[string]string{"copy": content},
		},
		StringData: map[string]string{content: content},
	}
	require.NoError(t, env.Client.Create(t.Context(), child))

	update(o.Client, testenv.Owned(child, owner("Widget"))).isWitnessed(t, noDelete, func(c *assert.CollectT) {
		var held []string
		for _, r := range o.Remediations(c) {
			require.NotEmpty(c, r.Status.State)
			held = append(
				held, fmt.Sprint(r.Spec.Permission.Verb, " ", r.Spec.Permission.Resource, r.Spec.Permission.ResourceNames))
		}
		assert.ElementsMatch(c, []string{"delete secrets[login]", "update widgets/finalizers[]"}, held)
	})
	assert.Empty(t, o.Grants(t))

	stored, err := env.Kubectl(t.Context(), "get", "denials,remediations,events", "-A", "-o", "yaml")
	require.NoError(t, err)
	assert.NotContains(t, stored+witness.Log(), content)
}

func TestRemovingAnOwnerNeedsDelete(t *testing.T) {
	o := env.NewOperator(t, testenv.Rules(testenv.Edit, "configmaps")...)
	child := testenv.Owned(testenv.ConfigMap(o.Namespace, "settings"), owner("Widget"))
	require.NoError(t, env.Client.Create(t.Context(), child))
	child.OwnerReferences = nil
	update(o.Client, child).isWitnessed(t, noDelete, func(c *assert.CollectT) {
		require.Len(c, o.Denials(c), 1)
		assert.Equal(c, v1alpha1.VariantDelete, o.Denials(c)[0].Spec.Variant)
	})
}

func TestAnUnservedVersionIsExplainedNotGranted(t *testing.T) {
	o := env.NewOperator(t, usual...)
	widget := owner("Widget")
	widget.SetAPIVersion(testenv.Group + "/v1beta1")
	create(o.Client, testenv.Owned(testenv.ConfigMap(o.Namespace, "settings"), widget)).isWitnessed(t,
		"cannot find RESTMapping", func(c *assert.CollectT) {
			require.NotEmpty(c, o.Denials(c))
		})
	assert.Equal(t, v1alpha1.VariantUnknownOwnerKind, o.AwaitDenial(v1alpha1.DenialReported).Spec.Variant)
	assert.Empty(t, o.Remediations(t))
}

func TestAPersonIsReportedAndNeverGranted(t *testing.T) {
	o := env.NewOperator(t, usual...)
	require.NoError(t, env.Client.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: "developer"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "developer"}},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: o.Name},
	}))
	person, err := env.ClientFor("developer")
	require.NoError(t, err)

	create(person, testenv.Owned(testenv.ConfigMap(o.Namespace, "settings"), owner("Widget"))).isWitnessed(t,
		noFinalizers, func(c *assert.CollectT) {
			var denials v1alpha1.DenialList
			require.NoError(
				c, env.Client.List(t.Context(), &denials, client.MatchingLabels{v1alpha1.SourceNamespaceLabel: o.Namespace}))
			require.Len(c, denials.Items, 1)
			denial := denials.Items[0]
			require.Equal(c, v1alpha1.DenialReported, denial.Status.State)
			assert.Equal(c, "developer", denial.Spec.User)
			assert.Equal(c, []v1alpha1.GroupResource{{Group: testenv.Group, Resource: "widgets"}},
				denial.Status.Children[0].Owners)
			assert.Empty(c, denial.Status.Children[0].Remediations)
		})
}
