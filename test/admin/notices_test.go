package admin

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/notice"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// awaitNotices waits until the current notices in the namespace have these reasons.
func awaitNotices(t *testing.T, namespace string, want ...notice.Reason) (notices []notice.Notice) {
	t.Helper()
	testenv.Eventually(t, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, env.Client.List(t.Context(), &events, client.InNamespace(namespace)))
		notices = notice.Current(events.Items)
		var reasons []notice.Reason
		for _, n := range notices {
			reasons = append(reasons, n.Reason)
		}
		assert.Equal(c, want, reasons)
	})
	return notices
}

func testTeamIsTold(t *testing.T) {
	operator, remediation := proposed(t)
	waiting := awaitNotices(t, operator.Namespace, notice.Waiting)[0]
	assert.Equal(t, "remediations.ownerfix.io/"+remediation.Name, waiting.Subject)
	assert.Regexp(t, `Warning +PermissionMissing .* update widgets.example.com/finalizers .* waits for a cluster admin`,
		kubectl(t, "describe", "widget", "checkout", "-n", operator.Namespace))

	plugin(t, "reject", remediation.Name, "--yes")
	awaitNotices(t, operator.Namespace, notice.Rejected)
	// This renews the first Event, since equal notices share a name.
	require.NoError(t, patch(t, remediation, `{"spec":{"approval":null}}`))
	assert.Equal(t, waiting, awaitNotices(t, operator.Namespace, notice.Waiting)[0])

	plugin(t, "approve", remediation.Name, "--yes")
	awaitNotices(t, operator.Namespace, notice.Fixed)
	assert.Len(t, operator.Denials(t), 1, "no notice is read as a refusal")
}

func testNoticeIsWithdrawn(t *testing.T) {
	operator := env.NewOperator(t, usualRules...)
	operator.Log.Print(operator.Refusal(
		testenv.Owned(testenv.ConfigMap(operator.Namespace, "settings"), operator.Owner("Widget", "blue"))))
	ambiguous := operator.AwaitDenial(v1alpha1.DenialAmbiguous)
	assert.Equal(t, "settings", awaitNotices(t, operator.Namespace, notice.Unknown)[0].Regarding.Name)
	assert.Contains(t, plugin(t, "status", "-n", operator.Namespace),
		"Next: oc ownerfix approve denial/"+ambiguous.Name+" --owner=OWNER")

	require.NoError(t, env.Client.Delete(t.Context(), ambiguous))
	awaitNotices(t, operator.Namespace)
}
