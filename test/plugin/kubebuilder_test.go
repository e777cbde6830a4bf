package plugin_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/test/testenv"
)

// TestFixLeavesControllerGenNothingToChange fixes seeded projects, whose roles the real controller-gen writes.
func TestFixLeavesControllerGenNothingToChange(t *testing.T) {
	tools, err := testenv.Tool(t.Context(), "go", "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0")
	require.NoError(t, err)
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dir := t.TempDir()
			run := func(program string, args ...string) string {
				command := exec.CommandContext(t.Context(), program, args...)
				command.Dir = dir
				output, err := command.CombinedOutput()
				require.NoError(t, err, "%s", output)
				return string(output)
			}
			read := func(name string) string {
				content, err := os.ReadFile(filepath.Join(dir, name))
				require.NoError(t, err)
				return string(content)
			}
			generate := func() string {
				run(filepath.Join(tools, "controller-gen"), "rbac:roleName=manager-role", "paths=./...",
					"output:rbac:dir=config/rbac")
				return read("config/rbac/role.yaml")
			}
			source := writeProject(t, dir, rand.New(rand.NewPCG(seed, 0)))
			before := generate()

			output := run(filepath.Join(binDir, "kubectl-ownerfix"), "scan", "--fix", ".")
			assert.Contains(t, output, "No refusals predicted.")
			assert.NotContains(t, output, "make manifests")
			fixed := read("config/rbac/role.yaml")
			assert.NotEqual(t, before, fixed)
			assert.Equal(t, generate(), fixed, source)

			// Markers were added, each below its kind's own, and no other byte changed.
			var kept, previous string
			for line := range strings.Lines(read("controller.go")) {
				if strings.Contains(source, line) {
					kept += line
				} else {
					assert.Equal(t, strings.NewReplacer("/status", "/finalizers", "get;patch;", "").Replace(previous), line)
				}
				previous = line
			}
			assert.Equal(t, source, kept)
			run(filepath.Join(binDir, "kubectl-ownerfix"), "scan", "config/default")
		})
	}
}

// writeProject lays out a project as kubebuilder does, and returns its Go file. Widgets lack their finalizers marker.
func writeProject(t *testing.T, dir string, random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	opening, scope := pick("// ", "//")+"+kubebuilder:rbac:", pick("", "", "namespace=system,")
	source := "package controller\n\n"
	mark := func(groups, resources, verbs string) {
		source += fmt.Sprintf("%sgroups=%s,%sresources=%s,verbs=%s\n", opening, groups, scope, resources, verbs)
	}
	for _, kind := range []string{"anvils", "widgets", "zippers"} {
		group := pick("example.com", "tools.example.com")
		mark(group, kind, pick("get;list;watch", "get;list;watch;create;update;patch;delete", "*"))
		mark(group, kind+"/status", "get;patch;update")
		if kind != "widgets" && random.IntN(2) == 0 {
			mark(group, kind+"/finalizers", "update")
		}
	}
	mark(pick(`""`, "core"), pick("secrets;services", "{secrets,configmaps}"), "create;get")
	mark(pick("apps", "apps;extensions"), "deployments", pick("create;get", "update"))
	source += opening + "urls=/metrics,verbs=get\n\ntype Reconciler struct{}\n"

	binding, role := "ClusterRoleBinding", "ClusterRole"
	if scope != "" {
		binding, role = "RoleBinding", "Role"
	}
	for name, content := range map[string]string{
		"go.mod":                            "module example.com/operator\n\ngo 1.22\n",
		"controller.go":                     source,
		"config/default/kustomization.yaml": "namespace: widgets\nnamePrefix: widgets-\nresources: [../rbac]\n",
		"config/rbac/kustomization.yaml":    "resources: [role.yaml, binding.yaml]\n",
		"config/rbac/binding.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: manager, namespace: " +
			"system}\n---\n" +
			"apiVersion: rbac.authorization.k8s.io/v1\nkind: " + binding +
			"\nmetadata: {name: manager, namespace: system}\n" +
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: " + role + ", name: manager-role}\n" +
			"subjects: [{kind: ServiceAccount, name: manager, namespace: system}]\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return source
}
