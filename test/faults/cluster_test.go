package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

func TestABrokenAggregatedAPI(t *testing.T) {
	in := newInstallation(t)
	broken := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.broken.example.com}
spec:
  group: broken.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: default, name: absent}
`), broken))
	require.NoError(t, env.Client.Create(t.Context(), broken))
	t.Cleanup(func() { assert.NoError(t, env.Client.Delete(context.Background(), broken)) })
	testenv.Eventually(t, func(c *assert.CollectT) {
		_, _, err := discovery.NewDiscoveryClientForConfigOrDie(env.Config).ServerGroupsAndResources()
		assert.ErrorContains(c, err, "broken.example.com/v1")
	})

	in.startManager()
	in.awaitRecovery(newRefused(t, "Widget"))
}

func TestANamespaceDeletedInMidGrant(t *testing.T) {
	in := newInstallation(t)
	in.startManager()
	random := rand.New(rand.NewPCG(1, 0))
	var operators []*testenv.Operator
	for range 8 {
		op := newOperator(t)
		widget := op.Owner("Widget", "release")
		child := testenv.Owned(testenv.ConfigMap(op.Namespace, "settings"), widget)
		line := fmt.Sprintf(testenv.Reconciling(widget), op.Refusal(child))
		testenv.Eventually(t, func(c *assert.CollectT) { assert.Positive(c, op.Log.Followers()) })
		op.Log.Print(line)
		time.Sleep(time.Duration(random.Int64N(int64(60 * time.Millisecond))))
		require.NoError(t, env.Client.Delete(t.Context(), testenv.Namespace(op.Namespace)))
		operators = append(operators, op)
	}
	in.awaitRecovery(newRefused(t, "Widget"))
	for _, op := range operators {
		op.AwaitGrants()
		testenv.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, op.Remediations(c)) })
	}
	awaitNoOrphans(t)
}

func TestACRDDeletedInMidGrant(t *testing.T) {
	in := newInstallation(t)
	in.startManager()
	crd := testenv.CRD("Fad")
	require.NoError(t, env.Client.Create(t.Context(), crd))
	op := newOperator(t, crd.Name)
	fad := testenv.Object("Fad", op.Namespace, "brief")
	testenv.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, env.Client.Create(t.Context(), fad)) })
	child := testenv.Owned(testenv.ConfigMap(op.Namespace, "settings"), fad)
	op.Log.Print(fmt.Sprintf(testenv.Reconciling(fad), op.Refusal(child)))
	testenv.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, op.Remediations(c)) })

	require.NoError(t, env.Client.Delete(t.Context(), crd))
	assert.Contains(t, op.AwaitRemediation(v1alpha1.StateBlocked).Status.NextStep, "does not serve fads.example.com")
	op.AwaitGrants()
	awaitNoOrphans(t)
}
