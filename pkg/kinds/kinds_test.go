package kinds_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

var (
	widgets    = v1alpha1.GroupResource{Group: "example.com", Resource: "widgets"}
	storeVerbs = []string{"create", "get", "list", "delete"}
)

// server answers discovery with example.com's kinds, and with err.
type server struct {
	discovery.ServerResourcesInterface
	err error
}

func (s server) ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	widget := metav1.APIResource{Name: "widgets", Kind: "Widget", Namespaced: true, Verbs: storeVerbs}
	group := &metav1.APIGroup{Name: "example.com", Versions: []metav1.GroupVersionForDiscovery{
		{GroupVersion: "example.com/v2", Version: "v2"}, {GroupVersion: "example.com/v1", Version: "v1"},
	}}
	return []*metav1.APIGroup{group}, []*metav1.APIResourceList{
		{GroupVersion: "example.com/v1", APIResources: []metav1.APIResource{widget}},
		{GroupVersion: "example.com/v2", APIResources: []metav1.APIResource{
			widget,
			{Name: "widgets/status", Kind: "Widget", Verbs: storeVerbs},
			{Name: "fleets", Kind: "Fleet", Verbs: storeVerbs},
			{Name: "widgetreviews", Kind: "WidgetReview", Verbs: []string{"create"}},
		}},
	}, s.err
}

func discover(t *testing.T, failure error) *kinds.Catalog {
	t.Helper()
	catalog, err := kinds.Discover(server{err: failure}, func(name string) bool { return name == "widgets.example.com" })
	require.NoError(t, err)
	return catalog
}

func TestDiscoveryKeepsStoredKindsAtTheirPreferredVersion(t *testing.T) {
	assert.Equal(t, []kinds.Kind{
		{GroupResource: v1alpha1.GroupResource{Group: "example.com", Resource: "fleets"}, Version: "v2", Kind: "Fleet"},
		{GroupResource: widgets, Version: "v2", Kind: "Widget", Namespaced: true, HasStatus: true, Custom: true},
	}, discover(t, nil).All())
}

func TestABrokenGroupIsUnreachableButAnyOtherFailureIsAnError(t *testing.T) {
	whole := discover(t, nil)
	partial := discover(t, &discovery.ErrGroupDiscoveryFailed{
		Groups: map[schema.GroupVersion]error{{Group: "route.openshift.io", Version: "v1"}: errors.New("down")},
	})
	assert.True(t, partial.Unreachable("route.openshift.io"))
	assert.False(t, partial.Unreachable("example.com"))
	assert.False(t, partial.Complete())
	assert.True(t, whole.Complete())
	assert.False(t, whole.Equal(partial))
	assert.True(t, whole.Equal(discover(t, nil)))

	_, err := kinds.Discover(server{err: errors.New("connection refused")}, nil)
	assert.ErrorContains(t, err, "connection refused")
}

func TestAnOwnerIsMappedAsAdmissionMapsIt(t *testing.T) {
	catalog := discover(t, nil)
	for _, tc := range []struct {
		apiVersion, kind string
		mapped, known    bool
	}{
		{"example.com/v2", "Widget", true, true},
		{"example.com/v1", "Widget", true, true},
		{"example.com/v1", "widget", true, false},
		{"example.com/v3", "Widget", false, true},
		{"example.org/v2", "Widget", false, false},
	} {
		_, mapped := catalog.Mapped(schema.FromAPIVersionAndKind(tc.apiVersion, tc.kind))
		_, known := catalog.ByKind(tc.apiVersion, tc.kind)
		assert.Equal(t, []bool{tc.mapped, tc.known}, []bool{mapped, known}, "%s %s", tc.apiVersion, tc.kind)
	}
}

func TestAClusterScopedKindIsAskedAboutWithoutANamespace(t *testing.T) {
	catalog := discover(t, nil)
	assert.Empty(t, catalog.Spelled("fleet")[0].Scope("shop"))
	assert.Equal(t, "shop", catalog.Spelled("widgets")[0].Scope("shop"))
}

func TestPluralsAreGuessedBothWays(t *testing.T) {
	for kind, plural := range map[string]string{
		"Widget": "widgets", "Policy": "policies", "Gateway": "gateways", "Ingress": "ingresses", "Sandbox": "sandboxes",
		"Elasticsearch": "elasticsearches", "Mesh": "meshes", "Prometheus": "prometheuses", "Cache": "caches",
	} {
		guessed := kinds.Guess(schema.GroupVersionKind{Group: "example.com", Kind: kind})
		assert.Equal(t, plural, guessed.Resource)
		assert.Equal(t, kind, kinds.GuessFromPlural(guessed.GroupResource).Kind)
		assert.True(t, guessed.Custom)
	}
}

func TestBuiltInKindsHaveTheirScopeAndStatus(t *testing.T) {
	for resource, want := range map[v1alpha1.GroupResource][2]bool{
		{Resource: "endpoints"}:                           {true, false},
		{Resource: "namespaces"}:                          {false, true},
		{Group: "route.openshift.io", Resource: "routes"}: {true, true},
	} {
		kind, found := kinds.BuiltIn().ByResource(resource)
		require.True(t, found, resource)
		assert.Equal(t, want, [2]bool{kind.Namespaced, kind.HasStatus}, resource)
		assert.False(t, kind.Custom, resource)
	}
}
