package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/explain"
)

func TestAnAccountsRefusalsAreJudgedTogether(t *testing.T) {
	objects := []string{listed("Widget", "shop/blue"), listed("Gadget", "shop/red")}
	vague, telling := logged("namespace=shop", "front"), logged("namespace=shop", "red-client")
	assert.True(t, withOperator(t, explain.Options{}, append(objects, vague)...).Unanswered())

	result := withOperator(t, explain.Options{}, append(objects, vague, telling)...)
	require.Equal(t, []string{"gadgets in namespace shop"}, permissions(result))
	assert.Empty(t, result.Remarks)
	evidence := result.Remediations[0].Status.Evidence
	require.Len(t, evidence, 2)
	assert.Contains(t, evidence[0].Reason, "It also explains the account's other refusals.")
}

func TestOtherRefusalsDoNotBlameAKindWithoutObjects(t *testing.T) {
	result := withOperator(t, explain.Options{}, listed("Widget", "depot/blue"), listed("Gadget", "shop/red"),
		logged("namespace=shop", "red-client"), logged("namespace=depot", "front"))
	assert.Equal(t, []string{"gadgets in namespace shop", "widgets in namespace depot"}, permissions(result))
}

// The operator only watches its one custom kind, and names its children after their namespaces.
func TestANamespaceWhoseNameFitsIsNoOwner(t *testing.T) {
	rbac := strings.Replace(operatorRBAC, "[example.com], resources: [widgets, gadgets], verbs: [get, list, watch, update]",
		`[example.com, ""], resources: [widgets, namespaces], verbs: [get, list, watch]`, 1)
	namespace := `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop","uid":"1"}}`
	withStatus, log := definition("Widget", "Cluster"), logged("namespace=shop", "shop-front")
	withoutStatus := strings.Replace(withStatus, `"status":{}`, "", 1)
	for name, test := range map[string]struct{ texts, want []string }{
		"it has no status": {
			[]string{rbac, withoutStatus, listed("Widget", "/all")}, []string{"widgets cluster-wide"},
		},
		"its objects are unknown": {[]string{rbac, withStatus}, []string{"widgets cluster-wide"}},
		"the RBAC is unknown":     {nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			result := explainTexts(t, explain.Options{Account: &operator}, append(test.texts, log, namespace)...)
			assert.Equal(t, test.want, permissions(result))
		})
	}
}

func TestAKindOfUnknownScopeMayOwnAClusterScopedChild(t *testing.T) {
	rbac := strings.NewReplacer("widgets, gadgets", "widgets", "services, configmaps",
		"persistentvolumes").Replace(operatorRBAC)
	result := explainTexts(t, explain.Options{}, rbac, `persistentvolumes "disk" `+sentence)
	assert.Equal(t, []string{"widgets cluster-wide"}, permissions(result))
}

func TestWithoutRBACAWordInPassingIsNotCalledLikely(t *testing.T) {
	result := explainTexts(t, explain.Options{Account: &operator}, `Cannot create Service Account: secrets "a" `+sentence)
	require.Len(t, result.Remarks, 1)
	assert.Contains(t, result.Remarks[0].Reason, "too little is known")
}

func TestAnAmbiguousRefusalListsItsPlausibleCandidatesWithReasons(t *testing.T) {
	rbac := strings.Replace(operatorRBAC, "[widgets, gadgets]", "[widgets, gadgets, gizmos]", 1)
	rbac = strings.Replace(rbac, "verbs: [create]", "verbs: [create, get, list]", 1)
	result := explainTexts(t, explain.Options{}, rbac, logged("namespace=shop", "front"),
		listed("Widget", "shop/blue"), listed("Gadget", "shop/red"), listed("Gizmo"))
	require.Len(t, result.Remarks, 1)
	remark := result.Remarks[0]
	assert.Equal(t, "[gadgets.example.com widgets.example.com]", fmt.Sprint(remark.Candidates))
	for _, candidate := range remark.Candidates {
		assert.Contains(t, remark.CandidateEvidence[candidate], "The account writes this custom kind.")
	}
}

func TestOneRemediationNamesNoMoreChildrenThanItCan(t *testing.T) {
	var log string
	for i := range v1alpha1.MaxResourceNames + 1 {
		log += audited("widgets:operator", "shop", "services", fmt.Sprint("s", i), deleteSentence)
	}
	result := withOperator(t, explain.Options{}, log)
	require.Len(t, result.Remediations, 1)
	assert.Len(t, result.Remediations[0].Spec.Permission.ResourceNames, v1alpha1.MaxResourceNames)
	require.Len(t, result.Remarks, 1)
	assert.Equal(t, []string{fmt.Sprint("s", v1alpha1.MaxResourceNames)}, result.Remarks[0].Children)
}
