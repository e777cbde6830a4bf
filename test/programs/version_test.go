// Package programs checks the two programs as they are linked. It needs no API server.
package programs

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBothProgramsPrintTheirVersionWithoutACluster(t *testing.T) {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w -X main.version=v1.2.3",
		"-o", dir, "../../cmd/...")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	t.Setenv("KUBECONFIG", filepath.Join(dir, "absent"))
	for program, name := range map[string]string{"manager": "ownerfix", "kubectl-ownerfix": "kubectl-ownerfix"} {
		output, err := exec.CommandContext(t.Context(), filepath.Join(dir, program), "--version").CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Regexp(t, `^`+name+` v1\.2\.3 \(go\S+, \w+/\w+\)\n$`, string(output))
	}
}
