package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/explain"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

const deleteSentence = "is forbidden: cannot set an ownerRef on a resource you can't delete"

var operator = access.Account{Namespace: "widgets", Name: "operator"}

// operatorRBAC lets the operator change Widgets and Gadgets alike.
const operatorRBAC = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
- {apiGroups: [example.com], resources: [widgets, gadgets], verbs: [get, list, watch, update]}
- {apiGroups: [""], resources: [services, configmaps], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, namespace: widgets, name: operator}]
`

const widgetsGranted = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "ownerfix:grant:x", creationTimestamp: "2026-03-03T00:00:00Z"}
rules: [{apiGroups: [example.com], resources: [widgets/finalizers], verbs: [update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "ownerfix:grant:x", creationTimestamp: "2026-03-03T00:00:00Z"}
roleRef: {kind: ClusterRole, name: "ownerfix:grant:x"}
subjects: [{kind: ServiceAccount, namespace: widgets, name: operator}]
`

func definition(kind, scope string) string {
	return fmt.Sprintf(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition","metadata":{"name":"x"},`+
		`"spec":{"group":"example.com","scope":%q,"names":{"kind":%q,"plural":"%ss"},`+
		`"versions":[{"name":"v1","storage":true,"subresources":{"status":{}}}]}}`, scope, kind, strings.ToLower(kind))
}

// listed returns a kind's list as the API serves it. Each object is "namespace/name".
func listed(kind string, objects ...string) string {
	for i, object := range objects {
		namespace, name, _ := strings.Cut(object, "/")
		objects[i] = fmt.Sprintf(`{"metadata":{"namespace":%q,"name":%q,"uid":"1"}}`, namespace, name)
	}
	return fmt.Sprintf(`{"kind":"%sList","apiVersion":"example.com/v1","items":[%s]}`, kind, strings.Join(objects, ","))
}

func logged(before, child string) string {
	return fmt.Sprintf("2026-03-02T09:14:06Z %s services %q %s\n", before, child, sentence)
}

func audited(account, namespace, resource, name, message string) string {
	return fmt.Sprintf(`{"auditID":"1","user":{"username":"system:serviceaccount:%s"},"objectRef":{"namespace":%q},`+
		`"responseStatus":{"code":403,"message":%q}}`+"\n", account, namespace, fmt.Sprintf("%s %q %s",
		resource, name, message))
}

// storedRemediation returns a guess at Widgets, which was made for the Service blue-a.
func storedRemediation(namespace, approval, verdict string) string {
	return fmt.Sprintf(`{"apiVersion":"ownerfix.io/v1alpha1","kind":"Remediation",`+
		`"metadata":{"name":"stored","uid":"1","labels":{%q:"Inferred",%q:%q}},`+
		`"spec":{"serviceAccount":{"namespace":"widgets","name":"operator"},"namespace":%q,"approval":%q,`+
		`"permission":{"verb":"update","group":"example.com","resource":"widgets/finalizers"}},`+
		`"status":{"evidence":[{"childResource":{"resource":"services"},"childNamespace":"shop","childName":"blue-a"}]}}`,
		v1alpha1.ConfidenceLabel, v1alpha1.VerdictLabel, verdict, namespace, approval)
}

func storedDenial(finding string) string {
	return `{"apiVersion":"ownerfix.io/v1alpha1","kind":"Denial","metadata":{"name":"stored","uid":"1"},` +
		`"spec":{"variant":"Finalizers","serviceAccount":{"namespace":"widgets","name":"operator"},"scope":"Namespace",` +
		`"namespace":"shop","childResource":{"resource":"services"},"children":[{"name":"blue-a","source":"Log"}]},` +
		`"status":{"children":[{"child":"blue-a",` + finding + `}]}}`
}

func permissions(result *explain.Result) []string {
	var found []string
	for _, r := range result.Remediations {
		found = append(found, r.Spec.Permission.Target().Resource+" "+grant.Where(r.Spec))
	}
	return found
}

// withOperator explains the texts beside the operator's RBAC. A later definition of a kind does not count.
func withOperator(t *testing.T, options explain.Options, texts ...string) *explain.Result {
	t.Helper()
	return explainTexts(t, options,
		append(texts, operatorRBAC, definition("Widget", "Namespaced"), definition("Gadget", "Namespaced"))...)
}

func TestListingObjectsFindsTheOwner(t *testing.T) {
	inShop, anywhere := logged("namespace=shop", "front"), logged("", "front")
	for name, test := range map[string]struct {
		texts, want []string
	}{
		"the other kind has none": {
			[]string{inShop, listed("Gadget", "shop/a"), listed("Widget")}, []string{"gadgets in namespace shop"},
		},
		"the other kind has none here": {
			[]string{inShop, listed("Gadget", "shop/a"), listed("Widget", "depot/a")},
			[]string{"gadgets in namespace shop"},
		},
		"the other kind was not listed": {[]string{inShop, listed("Gadget", "shop/a")}, nil},
		"both have some": {
			[]string{inShop, listed("Gadget", "shop/a"), listed("Widget", "shop/b")}, nil,
		},
		"neither has any": {[]string{inShop, listed("Gadget"), listed("Widget")}, nil},
		"the only object's namespace": {
			[]string{anywhere, listed("Gadget", "shop/a"), listed("Widget")}, []string{"gadgets in namespace shop"},
		},
		"an unlisted kind may be elsewhere": {[]string{anywhere, listed("Gadget", "shop/a")}, nil},
		"a cluster-scoped owner": {
			[]string{anywhere, definition("Gadget", "Cluster"), listed("Gadget", "/a"), listed("Widget")},
			[]string{"gadgets cluster-wide"},
		},
		"a cluster-scoped rival": {
			[]string{anywhere, definition("Gadget", "Cluster"), listed("Gadget", "/a"), listed("Widget", "shop/b")}, nil,
		},
		"a tie between named kinds": {
			[]string{logged("namespace=shop Widget or Gadget", "front"), listed("Gadget", "shop/a"), listed("Widget")},
			[]string{"gadgets in namespace shop"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := withOperator(t, explain.Options{}, test.texts...)
			assert.Equal(t, test.want, permissions(result))
			assert.Equal(t, test.want == nil, result.Unanswered())
		})
	}
}

func TestAnAuditLogAloneBlamesNoOtherOperatorsKind(t *testing.T) {
	log := audited("widgets:operator", "shop", "services", "front", sentence) +
		audited("other:operator", "depot", "gizmos.other.example.com", "a", sentence)
	result := explainTexts(t, explain.Options{}, log)
	assert.Empty(t, result.Remediations)
	require.Len(t, result.Remarks, 2)
	assert.Empty(t, result.Remarks[0].Candidates)
	assert.Contains(t, result.Remarks[0].Reason, "oc get roles")

	// An object that the child is named after is evidence even without RBAC.
	assert.Equal(t, []string{"widgets in namespace shop"},
		permissions(explainTexts(t, explain.Options{}, log, listed("Widget", "shop/front"))))
}

func TestOwnerfixsOwnProbeIsNoRefusal(t *testing.T) {
	lease := func(name string) string {
		return audited("ownerfix-system:ownerfix", "ownerfix-system", "leases.coordination.k8s.io", name, deleteSentence)
	}
	assert.True(t, explainTexts(t, explain.Options{}, lease("ownerfix-admission-probe")).IsEmpty())
	assert.Len(t, explainTexts(t, explain.Options{}, lease("lock")).Remediations, 1)
}

func TestWithinShowsNoOtherNamespacesAccount(t *testing.T) {
	result := withOperator(t, explain.Options{}, logged("", "front"),
		audited("tools:lathe", "tools", "secrets", "a", sentence))
	require.Len(t, result.Remarks, 2)
	result.Within("tools")
	require.Len(t, result.Remarks, 1)
	assert.Equal(t, "tools/lathe", result.Remarks[0].Requester)
	assert.NotContains(t, strings.Join(result.Notes, " "), operator.String())
}

func TestTheControllersDecisionsHold(t *testing.T) {
	log, blue := logged("namespace=shop", "blue-a"), listed("Widget", "shop/blue")
	widgets, gadgets := []string{"widgets in namespace shop"}, []string{"gadgets in namespace shop"}
	const (
		disprovesWidgets = `"state":"Ambiguous","disproved":[{"owners":[{"group":"example.com","resource":"widgets"}]}]`
		choosesGadgets   = `"state":"Attributed","confidence":"Inferred","namespace":"shop",` +
			`"owners":[{"group":"example.com","resource":"gadgets"}],"remediations":[{"name":"absent","uid":"2"}]`
	)
	for name, test := range map[string]struct {
		texts, want []string
		says        string
	}{
		"proposed":           {[]string{log, storedRemediation("shop", "", "")}, widgets, ""},
		"rejected elsewhere": {[]string{log, storedRemediation("depot", "Rejected", "")}, widgets, ""},
		"rejected": {
			[]string{log, storedRemediation("shop", "Rejected", "")}, nil, "A person rejected it in namespace shop",
		},
		"rejected everywhere": {
			[]string{log, storedRemediation("", "Rejected", "")}, nil, "A person rejected it cluster-wide",
		},
		"disproved, says the Remediation": {
			[]string{log, listed("Gadget", "shop/blue"), storedRemediation("shop", "Approved", "Disproved")}, gadgets,
			"Left out update widgets.example.com/finalizers",
		},
		"disproved, says the Denial": {
			[]string{log, listed("Gadget", "shop/blue"), storedDenial(disprovesWidgets)}, gadgets,
			"Left out update widgets.example.com/finalizers",
		},
		"disproved by another child": {
			[]string{logged("namespace=shop", "blue-b"), storedRemediation("shop", "", "Disproved")}, nil, "disproved",
		},
		"the controller's owner":     {[]string{log, storedDenial(choosesGadgets)}, gadgets, ""},
		"a Denial whose log is gone": {[]string{storedDenial(`"state":"Pending"`)}, widgets, ""},
		"an unconfirmed guess": {
			[]string{log, widgetsGranted, storedRemediation("shop", "", "")}, nil, "an unconfirmed guess",
		},
		"a guess whose Remediation is unknown": {[]string{log, widgetsGranted}, nil, "an unconfirmed guess"},
		"a confirmed guess": {
			[]string{log, widgetsGranted, storedRemediation("shop", "", "Confirmed")}, nil, "has it now",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := withOperator(t, explain.Options{}, append(test.texts, blue)...)
			assert.Equal(t, test.want, permissions(result))
			said := strings.Join(result.Notes, " ")
			for _, remark := range result.Remarks {
				said += remark.Reason
			}
			assert.Contains(t, said, test.says)
			assert.Equal(t, test.says == "has it now", strings.Contains(said, "has it now"))
		})
	}
}

func TestFocusOnAnObject(t *testing.T) {
	texts := []string{
		logged("namespace=shop", "blue-a") + logged("namespace=depot", "red-a"), listed("Widget", "shop/blue"),
		listed("Gadget", "depot/red"),
	}
	gadgets := kinds.Kind{GroupResource: v1alpha1.GroupResource{Group: "example.com", Resource: "gadgets"}}
	focus := &explain.Focus{Objects: []explain.Object{{Kind: gadgets, Namespace: "depot", Name: "red"}}}
	assert.Len(t, withOperator(t, explain.Options{}, texts...).Remediations, 2)
	assert.Equal(t, []string{"gadgets in namespace depot"},
		permissions(withOperator(t, explain.Options{Focus: focus}, texts...)))
}
