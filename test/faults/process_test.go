package faults

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/test/forges"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// ownerSets are the true owners of a child. The first guess is always Widget, so it is right, wrong, or one of two.
var ownerSets = [][]string{{"Widget"}, {"Widget"}, {"Gadget"}, {"Widget", "Gadget"}}

func TestKilledAtFiftyRandomMoments(t *testing.T) {
	in := newInstallation(t)
	random := rand.New(rand.NewPCG(50, 0))
	var operators []refusedOperator
	for kill := range 50 {
		manager, err := env.LaunchManager(t.Context(), testenv.ManagerOptions{Args: in.args})
		require.NoError(t, err)
		// Most kills come just as the manager takes up its work; the rest at any time, start-up included.
		delay := time.Duration(random.Int64N(int64(time.Second)))
		if random.IntN(5) > 0 {
			require.NoError(t, manager.AwaitReady(t.Context()))
			delay /= 2
		}
		if kill%2 == 0 {
			operators = append(operators, newRefused(t, ownerSets[random.IntN(len(ownerSets))]...))
		}
		time.Sleep(delay)
		require.False(t, manager.Exited(), manager.Log())
		manager.Kill()
	}
	in.startManager()
	in.awaitRecovery(operators...)
	// A right first guess is never withdrawn, so it must have exactly one pull request, closed ones included.
	pulls := in.repo.Pulls(t)
	for _, p := range operators {
		if slices.Equal(p.needs, []string{"here: update widgets/finalizers"}) {
			isAnothers := func(pull forges.Pull) bool { return !strings.Contains(pull.Title, p.String()) }
			assert.Len(t, slices.DeleteFunc(slices.Clone(pulls), isAnothers), 1)
		}
	}
}

func TestLeaderFailover(t *testing.T) {
	in := newInstallation(t)
	forgetLeader(t)
	short := []string{
		"--leader-elect", "--leader-elect-lease-duration=15s",
		"--leader-elect-renew-deadline=12s", "--leader-elect-retry-period=2s",
	}
	leader := in.startManager(short...)
	first := newRefused(t, "Widget")
	in.awaitRecovery(first)
	follower := in.startManager(short...)

	midway := newRefused(t, "Gadget")
	testenv.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, midway.Grants(c)) })
	assert.Zero(t, metric(t, follower, "ownerfix_denials_total"), "only the leader reads logs")
	leader.Kill()
	in.awaitRecovery(first, midway, newRefused(t, "Widget"))
	assert.Contains(t, strings.ToLower(follower.Log()), "acquired lease")
}

// forgetLeader spares a test the wait for the lease of a manager that an earlier test killed.
func forgetLeader(t *testing.T) {
	t.Helper()
	require.NoError(t, client.IgnoreNotFound(env.Client.Delete(t.Context(), newLease())))
}

func newLease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: testenv.Controller.Namespace, Name: "ownerfix"}}
}

func readLease(t *testing.T) coordinationv1.LeaseSpec {
	t.Helper()
	lease := newLease()
	require.NoError(t, env.Client.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	return lease.Spec
}

// One manager leads through the outage, and another starts during it. Then the first is rolled out.
func TestAnAPIServerThatIsAway(t *testing.T) {
	in := newInstallation(t)
	forgetLeader(t)
	leader := in.startManager("--leader-elect")
	before := newRefused(t, "Widget")
	in.awaitRecovery(before)
	midway := newRefused(t, "Gadget")
	testenv.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, midway.Grants(c)) })
	held := readLease(t)
	require.EqualValues(t, 137, *held.LeaseDurationSeconds)
	kubeconfig, err := env.KubeconfigFor(t.Context(), testenv.Controller)
	require.NoError(t, err)

	require.NoError(t, env.ControlPlane.APIServer.Stop())
	restart := sync.OnceValue(env.ControlPlane.APIServer.Start)
	t.Cleanup(func() { assert.NoError(t, restart()) })
	latecomer, err := env.LaunchManager(t.Context(),
		testenv.ManagerOptions{Kubeconfig: kubeconfig, Args: append(in.args, "--leader-elect")})
	require.NoError(t, err)
	t.Cleanup(latecomer.Stop)
	testenv.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, latecomer.Log(), "Waiting for the API server")
		assert.Contains(c, leader.Log(), "Error retrieving lease lock", "the leader has missed a renewal")
	})
	_, err = testenv.Get(t.Context(), "http://"+latecomer.Probes+"/healthz", "")
	require.NoError(t, err)
	_, err = testenv.Get(t.Context(), "http://"+latecomer.Probes+"/readyz", "")
	require.ErrorContains(t, err, "waiting for the API server")
	require.NoError(t, restart())

	require.NoError(t, latecomer.AwaitReady(t.Context()))
	in.awaitRecovery(before, midway, newRefused(t, "Widget"))
	require.False(t, leader.Exited(), leader.Log())
	assert.Equal(t, *held.HolderIdentity, *readLease(t).HolderIdentity)

	leader.Stop()
	assert.NotEqual(t, *held.HolderIdentity, *readLease(t).HolderIdentity, "a clean stop releases the lease")
	in.awaitRecovery(newRefused(t, "Widget"))
}
