package admin

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/status"
)

func testStatus(t *testing.T) {
	operator, remediation := proposed(t)
	for _, user := range []string{"--as=vic", "--as=dana", "--as="} {
		screen := plugin(t, "status", "-n", operator.Namespace, user)
		assert.Contains(t, screen, "Controller:  Failing. 0 of 1 ready in ownerfix-system", "no kubelet runs its pod")
		assert.Contains(t, screen, "Git:         Off.")
		assert.Contains(t, screen,
			operator.String()+" lacks update widgets.example.com/finalizers in namespace "+operator.Namespace)
		assert.Regexp(t, `Blocked for \d\S*\. The permission adds no power\. It waits for approval\.`, screen)
		assert.Contains(t, screen, "  Next: oc ownerfix approve "+remediation.Name+"\n")
	}
	for line := range strings.Lines(plugin(t, "status") + kubectl(t, "get", "ownerfix")) {
		assert.LessOrEqual(t, len(strings.TrimSuffix(line, "\n")), 120, line)
	}
	assert.Contains(t, failure(t, "status", "--as=a-tenant"), "status needs the ClusterRole ownerfix-viewer")

	plugin(t, "reject", remediation.Name, "--yes")
	operator.AwaitRemediation(v1alpha1.StateRejected)
	var report status.Report
	require.NoError(t, json.Unmarshal([]byte(plugin(t, "status", "-n", operator.Namespace, "-o", "json")), &report))
	assert.Equal(t, "OK", report.Granting.State)
	assert.Empty(t, report.Blocked)
}
