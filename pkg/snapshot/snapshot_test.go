package snapshot_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

var (
	operator = access.Account{Namespace: "tools", Name: "operator"}
	widgets  = v1alpha1.GroupResource{Group: "example.com", Resource: "widgets"}
)

const (
	rbac         = "apiVersion: rbac.authorization.k8s.io/v1, "
	readsWidgets = "rules: [{apiGroups: [example.com], resources: [widgets], verbs: [list]}]"
	toOperator   = "subjects: [{kind: ServiceAccount, namespace: tools, name: operator}]"
)

// build takes each object as the fields of a YAML flow mapping, and gives it the line of its position.
func build(t *testing.T, b *snapshot.Builder, objects ...string) *snapshot.Snapshot {
	t.Helper()
	for i, text := range objects {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{"+text+"}"), object))
		require.NoError(t, b.AddAt(object, snapshot.Place{File: "all.yaml", Line: i + 1}))
	}
	return b.Build()
}

func TestAManifestGoesInTheNamespaceThatItsBindingsName(t *testing.T) {
	objects := []string{
		rbac + "kind: Role, metadata: {name: r}, " + readsWidgets,
		rbac + "kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: r}, " + toOperator,
		rbac + "kind: RoleBinding, metadata: {name: c}, roleRef: {kind: ClusterRole, name: edit}, " + toOperator,
	}
	s := build(t, &snapshot.Builder{}, objects...)
	assert.Equal(t, []string{"tools"}, s.Access().Namespaces(operator))
	assert.True(t, s.Access().Allows(operator, access.Read(widgets, "tools")))
	assert.Equal(t, []string{"ClusterRole edit"}, s.MissingRoles(operator))
	assert.Equal(t, []string{"shop"},
		build(t, &snapshot.Builder{Namespace: "shop"}, objects...).Access().Namespaces(operator))
}

func TestAnAggregatedRoleHasItsPartsRules(t *testing.T) {
	s := build(t, &snapshot.Builder{CheckUnboundRoles: true},
		rbac+"kind: ClusterRole, metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: "+
			"{part: a}}]}",
		rbac+"kind: ClusterRole, metadata: {name: part, labels: {part: a}}, "+readsWidgets,
		rbac+"kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: all}, "+toOperator)
	assert.True(t, s.Access().Allows(operator, access.Read(widgets, "")))
	assert.Equal(t, []access.Account{operator}, s.Accounts())
	require.Len(t, s.Roles(operator), 1)
	assert.Equal(t, 2, s.Roles(operator)[0].Line)
}

func TestAClusterServiceVersionIsInstalledAsOLMWould(t *testing.T) {
	for annotations, clusterWide := range map[string]bool{"": false, `olm.targetNamespaces: ""`: true} {
		s := build(t, &snapshot.Builder{}, "apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, "+
			"metadata: {name: v1, namespace: tools, annotations: {"+annotations+"}}, "+
			"spec: {install: {spec: {permissions: [{serviceAccountName: operator, "+readsWidgets+"}]}}}")
		assert.True(t, s.Access().Allows(operator, access.Read(widgets, "tools")))
		assert.Equal(t, clusterWide, s.Access().Allows(operator, access.Read(widgets, "")))
		assert.Equal(t, []access.Account{operator}, s.Running())
	}
}

func TestWhichUnboundRolesGetAnAccount(t *testing.T) {
	role := func(metadata string) string {
		return rbac + "kind: ClusterRole, metadata: {" + metadata + "}, " + readsWidgets
	}
	binding := rbac + "kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: bound}, " +
		toOperator
	for name, test := range map[string]struct {
		objects []string
		want    string
	}{
		"alone":                 {[]string{role("name: 'system:manager'")}, "ClusterRole system:manager"},
		"beside a bound one":    {[]string{role("name: bound"), binding, role("name: manager")}, "ClusterRole manager"},
		"for people":            {[]string{role("name: manager"), role("name: widget-editor-role")}, "ClusterRole manager"},
		"for people, and alone": {[]string{role("name: widget-admin")}, "ClusterRole widget-admin"},
		"dumped alone":          {[]string{role("name: manager, uid: a")}, "ClusterRole manager"},
		"unused in a cluster":   {[]string{role("name: bound"), binding, role("name: manager, uid: a")}, ""},
	} {
		s := build(t, &snapshot.Builder{CheckUnboundRoles: true}, test.objects...)
		var got string
		for _, account := range s.Accounts() {
			got += s.UnboundRole(account)
			assert.True(t, s.Access().Allows(account, access.Read(widgets, "")), name)
		}
		assert.Equal(t, test.want, got, name)
	}
}

func TestCompletenessIsKnownForEachKindAndNamespace(t *testing.T) {
	b := &snapshot.Builder{}
	b.NoteListed(schema.GroupKind{Group: "example.com", Kind: "Widget"}, "shop")
	b.NoteListed(schema.GroupKind{Kind: "Service"}, "")
	s := build(t, b,
		"apiVersion: example.com/v1, kind: Widget, metadata: {namespace: shop, name: a, uid: a}",
		"apiVersion: example.com/v1, kind: Gadget, metadata: {namespace: shop, name: a, uid: b}")
	for query, want := range map[string]bool{
		"widget shop": true, "widget depot": false, "widget ": false, "gadget shop": false,
		"service depot": true, "pod shop": false,
	} {
		word, namespace, _ := strings.Cut(query, " ")
		_, complete, err := s.List(t.Context(), s.Kinds().Spelled(word)[0], namespace)
		require.NoError(t, err)
		assert.Equal(t, want, complete, query)
	}
}

func TestKindsWithoutADefinitionAreGuessed(t *testing.T) {
	s := build(t, &snapshot.Builder{},
		"apiVersion: example.com/v1, kind: Cactus, metadata: {name: a, uid: a}",
		rbac+"kind: Role, metadata: {name: r}, rules: [{apiGroups: [example.com], resources: [cacti/status, '*', "+
			"'a;b'], verbs: [get]}]")
	kind, known := s.Kinds().ByKind("example.com/v1", "Cactus")
	require.True(t, known)
	assert.Equal(t, "cacti", kind.Resource)
	assert.False(t, kind.Namespaced, "a stored object without a namespace is cluster-scoped")
	assert.True(t, s.IsGuessed(kind.GroupResource))
	assert.Empty(t, s.Kinds().Spelled("a;b"))
}

func TestTrimmedRBACKeepsTheTimeOfItsLastChange(t *testing.T) {
	s := build(t, &snapshot.Builder{},
		rbac+"kind: ClusterRole, metadata: {name: r, managedFields: [{time: '2026-01-01T00:00:00Z'}, {time: "+
			"'2026-02-01T00:00:00Z'}]}, "+readsWidgets,
		rbac+"kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {kind: ClusterRole, name: r}, "+toOperator)
	since := s.Access().Allowances(operator, access.Read(widgets, ""))[0].Since
	assert.Equal(t, time.Date(2026, time.February, 1, 0, 0, 0, 0, time.UTC), since.UTC())
}

func TestAMalformedObjectIsNamed(t *testing.T) {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{"+rbac+"kind: Role, metadata: {name: r}, rules: all}"), object))
	require.ErrorContains(t, (&snapshot.Builder{}).Add(object), `Role "r" is malformed`)
}
