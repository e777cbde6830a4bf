//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/test/testenv"
)

// useOC puts the real oc on the test's PATH, with the built plugin under the names that oc looks for.
func (c cluster) useOC() {
	oc, err := testenv.Tool(c.t.Context(), "conda", "openshift-cli")
	require.NoError(c.t, err)
	plugins := c.t.TempDir()
	for _, name := range []string{"kubectl-ownerfix", "oc_complete-ownerfix"} {
		require.NoError(c.t,
			os.Symlink(filepath.Join(testenv.Root(), "bin", "kubectl-ownerfix"), filepath.Join(plugins, name)))
	}
	c.t.Setenv("PATH", strings.Join([]string{oc, plugins, os.Getenv("PATH")}, string(filepath.ListSeparator)))
}

// oc runs a command that must succeed, and answers yes if it asks. It works in a test's clean-up too.
func (c cluster) oc(t require.TestingT, args ...string) string {
	command := exec.CommandContext(context.WithoutCancel(c.t.Context()), "oc", args...)
	command.Stdin = strings.NewReader("y\n")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "oc %v: %s", args, output)
	return string(output)
}

// uninstallAtEnd leaves the cluster clean for the next test, however this one ends.
func (c cluster) uninstallAtEnd(namespace string) {
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Log(c.kubectl("", "logs", "-n", namespace, "-l", "app.kubernetes.io/name=ownerfix", "--tail=60"))
		}
		c.oc(c.t, "ownerfix", "uninstall")
	})
}

// awaitNothingLeft waits, since the garbage collector removes some objects.
func (c cluster) awaitNothingLeft() {
	c.t.Helper()
	testenv.Eventually(c.t, func(t *assert.CollectT) {
		assert.Empty(t, testenv.OwnerfixObjects(func(args ...string) string { return c.oc(t, args...) }))
	})
}
