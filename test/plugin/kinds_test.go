package plugin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"

	"github.com/ownerfix/ownerfix/pkg/kinds"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// checkBuiltInKinds holds the table that files are read with against a real API server.
func checkBuiltInKinds(t *testing.T, env *testenv.Env) {
	served, err := kinds.Discover(discovery.NewDiscoveryClientForConfigOrDie(env.Config), func(string) bool {
		return false
	})
	require.NoError(t, err)
	require.NotEmpty(t, served.All())
	for _, want := range served.All() {
		if want.Group != testenv.Group {
			got, _ := kinds.BuiltIn().ByResource(want.GroupResource)
			got.Version = want.Version
			assert.Equal(t, want, got)
		}
	}
}
