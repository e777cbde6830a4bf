package attribution_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/attribution"
)

func TestIdentifyFindsTheNamespace(t *testing.T) {
	for _, tc := range []struct{ writesIn, line, want string }{
		{"*", `namespace=shop services "a"`, "Namespace shop"},
		{"*", `syncing shop/a: services "a"`, "Namespace shop"},
		{"*", `services "a"`, "Unknown "},
		{"*", `namespace=shop namespaces "a"`, "Cluster "},
		{"shop", `services "a"`, "Namespace shop"},
		{"shop lab", `services "a"`, "Unknown "},
		{"shop lab", `namespace=ops ns=lab services "a"`, "Namespace lab"},
		{"shop", `namespace=lab services "a"`, "echo"},
		{"shop", `namespaces "a"`, "echo"},
		{"*", `pods "a"`, "echo"},
	} {
		w := newWorld()
		for namespace := range strings.FieldsSeq(tc.writesIn) {
			w.allow(operator, strings.Trim(namespace, "*"), "create", "services namespaces")
		}
		spec, err := attribution.Identify(w, logged(t, tc.line))
		if tc.want == "echo" {
			require.ErrorIs(t, err, attribution.ErrEcho, tc)
			continue
		}
		require.NoError(t, err, tc)
		assert.Equal(t, tc.want, string(spec.Scope)+" "+spec.Namespace, tc)
	}
}

func TestIdentifyTakesNoNameFromTheText(t *testing.T) {
	w := newWorld()
	w.allow(operator, "", "create", "services")
	report := logged(t, `services "a"`)
	report.User = "system:serviceaccount:shop:victim"
	_, err := attribution.Identify(w, report)
	require.ErrorIs(t, err, attribution.ErrEcho)

	_, err = attribution.Identify(w, logged(t, `unicorns "a"`))
	require.ErrorIs(t, err, attribution.ErrUnknownChild)
}

func TestIdentifyFindsWhoIsBehindAnEvent(t *testing.T) {
	w := newWorld()
	account := func(name, verbs, resources string) access.Account {
		a := access.Account{Namespace: "ops", Name: name}
		w.running = append(w.running, a)
		w.allow(a, "", verbs, resources)
		return a
	}
	account("cannot-read-widgets", "create get", "services")
	account("cannot-write-services", "create get", "widgets")
	account("lacks-nothing", "*", "*")
	first := account("first", "create get", "services widgets")
	report := logged(t, `services "a"`)
	report.Source, report.Account, report.Reporter, report.Origin = v1alpha1.SourceEvent, nil, "job-controller", "shop"
	report.Regarding = &corev1.ObjectReference{APIVersion: "example.com/v1", Kind: "Widget", Namespace: "shop", Name: "w"}

	spec, err := attribution.Identify(w, report)
	require.NoError(t, err)
	assert.Equal(t, &first, spec.ServiceAccount)
	assert.Equal(t, v1alpha1.Hints{Kinds: []string{"Widget"}, Groups: []string{"example.com"}, Names: []string{"w"}},
		spec.Children[0].Hints)

	second := account("second", "create get", "services widgets")
	spec, err = attribution.Identify(w, report)
	require.NoError(t, err)
	assert.Nil(t, spec.ServiceAccount)
	assert.Equal(t, []access.Account{first, second}, spec.Suspects)

	w.allow(second, "shop", "create", "events")
	spec, err = attribution.Identify(w, report)
	require.NoError(t, err)
	assert.Equal(t, &second, spec.ServiceAccount)
}
