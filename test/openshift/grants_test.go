package openshift

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

func TestARestrictionBlocksTheGrantUntilOneAdmitsTheAccount(t *testing.T) {
	t.Parallel()
	const restriction = `{apiVersion: authorization.openshift.io/v1, kind: RoleBindingRestriction,
  metadata: {namespace: %s, name: %s}, spec: %s}`
	o := env.NewOperator(t, usual...)
	apply(t, restriction, o.Namespace, "staff-only", `{userrestriction: {users: [staff]}}`)
	apply(t, restriction, o.Namespace, "builders",
		`{serviceaccountrestriction: {serviceaccounts: [{namespace: elsewhere, name: operator}]}}`)
	created := refuse(o)

	blocked := awaitReason(t, o, v1alpha1.ConditionGranted, v1alpha1.ReasonBindingRestricted)
	assert.Equal(t, v1alpha1.StateBlocked, blocked.Status.State)
	assert.Contains(t, blocked.Status.NextStep, "RoleBindingRestriction builders, staff-only forbids")
	assert.Empty(t, o.Grants(t))
	var roles rbacv1.RoleList
	require.NoError(t, env.Client.List(t.Context(), &roles, client.InNamespace(o.Namespace),
		client.HasLabels{"app.kubernetes.io/managed-by"}))
	assert.Empty(t, roles.Items)

	apply(t, restriction, o.Namespace, "operators", `{serviceaccountrestriction: {serviceaccounts: [{name: operator}]}}`)
	o.AwaitGrants(widgetGrant)
	testenv.AwaitClosed(t, created, "the child")
}

func TestPlatformNamespacesAreToldFromOperatorsOwn(t *testing.T) {
	t.Parallel()
	const group = `{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {namespace: %s, name: group}}`
	apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api,
  annotations: {include.release.openshift.io/hypershift: "true"}}}`)
	apply(t, group, "openshift-machine-api")
	operators := map[string]*testenv.Operator{}
	for _, namespace := range []string{"openshift-operators", "openshift-logging", "openshift-machine-api"} {
		operators[namespace] = env.NewOperatorAs(t, access.Account{Namespace: namespace, Name: "operator"}, usual...)
		refuse(operators[namespace])
	}
	operators["openshift-operators"].AwaitGrants(widgetGrant)
	awaitReason(t, operators["openshift-logging"], v1alpha1.ConditionNeedsApproval, v1alpha1.ReasonPlatformAccount)
	apply(t, group, "openshift-logging")
	operators["openshift-logging"].AwaitGrants(widgetGrant)

	awaitReason(t, operators["openshift-machine-api"], v1alpha1.ConditionNeedsApproval, v1alpha1.ReasonPlatformAccount)
	assert.Empty(t, operators["openshift-machine-api"].Grants(t))
}

// setController makes the owner the child's controller.
func setController(t *testing.T, child client.Object, owner *unstructured.Unstructured) {
	t.Helper()
	child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	require.NoError(t, env.Client.Update(t.Context(), child))
}

const workload = `{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, %s},
  spec: {selector: %s, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: example}]}}}}`

func TestAPodsChainReachesItsDeploymentConfig(t *testing.T) {
	t.Parallel()
	o := env.NewOperator(t, testenv.Rules(testenv.Write, "configmaps")...)
	config := apply(t, workload, "apps.openshift.io/v1", "DeploymentConfig", o.Namespace, "billing",
		`annotations: {meta.helm.sh/release-name: billing}`, `{app: a}`)
	controller := apply(t, workload, "v1", "ReplicationController", o.Namespace, "billing-1", `labels: {}`, `{app: a}`)
	setController(t, controller, config)
	setController(t, o.Pod, controller)
	o.Retry(testenv.Owned(testenv.ConfigMap(o.Namespace, "billing-lock"), config), "cannot take the lock: %s")

	status := o.AwaitRemediation(v1alpha1.StateProposed)
	assert.Equal(t, "update deploymentconfigs.apps.openshift.io/finalizers", status.Spec.Permission.String())
	assert.Equal(t, v1alpha1.InstallerHelm, status.Status.ManagedBy.Tool)
}

func TestARemediationNamesTheOLMPackageAndFollowsAnUpgrade(t *testing.T) {
	t.Parallel()
	o := env.NewOperator(t, usual...)
	install := func(version string) *unstructured.Unstructured {
		apply(t, `
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  namespace: %s
  name: widgets-%s
  annotations:
    operatorframework.io/properties: '{"properties":[{"type":"olm.maxOpenShiftVersion","value":"4.22"},
      {"type":"olm.package","value":{"packageName":"widget-operator"}}]}'
spec: {displayName: Widgets, version: %[2]s, install: {strategy: deployment}}`, o.Namespace, version)
		return apply(t, workload, "apps/v1", "Deployment", o.Namespace, "operator",
			`labels: {olm.owner.kind: ClusterServiceVersion, olm.owner: widgets-`+version+`}`, `{matchLabels: {app: a}}`)
	}
	awaitVersion := func(version string) {
		testenv.Eventually(t, func(t *assert.CollectT) {
			all := o.Remediations(t)
			require.Len(t, all, 1)
			assert.Contains(t, all[0].Status.ManagedBy.LastingFix, "The OLM package widget-operator "+version+" manages")
		})
	}
	setController(t, o.Pod, install("1.2.3"))
	refuse(o)
	awaitVersion("1.2.3")

	deployment, next := install("1.3.0"), testenv.Pod(o.Account, "operator-1")
	next.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, deployment.GroupVersionKind())}
	_, err := env.RunPod(t.Context(), next)
	require.NoError(t, err)
	require.NoError(t, env.Client.Delete(t.Context(), o.Pod, client.GracePeriodSeconds(0)))
	awaitVersion("1.3.0")
}
