// Package openshift tests the real manager on a real API server that serves OpenShift's and OLM's own
// CRDs. Nothing acts on those objects, so each test writes them as the platform would.
package openshift

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	_ "github.com/operator-framework/api/crds" // so that Go downloads the module that holds OLM's CRDs
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

var (
	env     *testenv.Env
	manager *testenv.Manager

	usual = testenv.Rules(testenv.Write, "configmaps", "widgets.example.com")
)

const widgetGrant = "here: update widgets/finalizers"

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	ctx := context.Background()
	crds, err := testenv.OpenShiftCRDs(ctx)
	if err != nil {
		return err
	}
	crds = append(crds, testenv.StandInCRD("apps.openshift.io", "DeploymentConfig"))
	if env, err = testenv.Start(ctx, testenv.Options{CRDs: crds}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	if err := testenv.SetPolicy(ctx, env.Client, v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply}); err != nil {
		return err
	}
	stopProxy, err := startProxy(ctx)
	if err != nil {
		return err
	}
	defer stopProxy()
	if manager, err = env.StartManager(ctx, testenv.ManagerOptions{
		Args: append([]string{
			"--metrics-cert-dir=" + env.Dir, "--git-credentials-dir=" + env.Dir, "--git-poll-period=2s",
			"--trusted-ca-file=" + trustedCAFile(),
		}, testenv.FastTimings...),
		Env: []string{"HTTP_PROXY=", "http_proxy=", "HTTPS_PROXY=", "https_proxy=", "NO_PROXY=", "no_proxy="},
	}); err != nil {
		return err
	}
	defer manager.Stop()
	if m.Run() != 0 {
		return errors.New("the tests failed; the manager printed:\n" + manager.Log())
	}
	return nil
}

// apply stores an object given as YAML, and its status if it has one.
func apply(t *testing.T, format string, args ...any) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), object))
	status := object.Object["status"]
	delete(object.Object, "status")
	wanted := client.ApplyConfigurationFromUnstructured(object)
	require.NoError(t, env.Client.Apply(t.Context(), wanted, client.FieldOwner("test")))
	if status != nil {
		object.Object["status"] = status
		require.NoError(t, env.Client.Status().Update(t.Context(), object))
	}
	return object
}

// refuse has the operator keep trying to give a Widget a child. The channel closes once that is allowed.
func refuse(o *testenv.Operator) <-chan struct{} {
	widget := o.Owner("Widget", "checkout")
	return o.Retry(testenv.Owned(testenv.ConfigMap(o.Namespace, "checkout-config"), widget), testenv.Reconciling(widget))
}

func awaitReason(t *testing.T, o *testenv.Operator, condition, reason string) (found v1alpha1.Remediation) {
	t.Helper()
	testenv.Eventually(t, func(t *assert.CollectT) {
		all := o.Remediations(t)
		require.Len(t, all, 1)
		found = all[0]
		got := meta.FindStatusCondition(found.Status.Conditions, condition)
		require.NotNil(t, got)
		require.Equal(t, reason, got.Reason, got.Message)
	})
	return found
}
