// Package plugin_test runs the built plugin through the scripts in testdata.
package plugin_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// binDir holds the plugin, as `go install` leaves it.
var binDir string

func TestMain(m *testing.M) {
	if err := withPlugin(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withPlugin(m *testing.M) (err error) {
	if binDir, err = os.MkdirTemp("", "ownerfix-plugin-"); err != nil {
		return err
	}
	defer os.RemoveAll(binDir)
	install := exec.Command("go", "install", "-ldflags=-w", "./cmd/kubectl-ownerfix")
	install.Dir, install.Env = testenv.Root(), append(os.Environ(), "GOBIN="+binDir)
	if output, err := install.CombinedOutput(); err != nil {
		return fmt.Errorf("installing the plugin: %w: %s", err, output)
	}
	m.Run()
	return nil
}

func TestFiles(t *testing.T) { runScripts(t, "files", nil) }

// TestCluster goes through the three states of a cluster that the plugin meets.
func TestCluster(t *testing.T) {
	env, err := testenv.Start(t.Context(), testenv.Options{Install: "-"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	t.Run("NothingInstalled", func(t *testing.T) { runScripts(t, "live", env) })
	t.Run("BuiltInKinds", func(t *testing.T) { checkBuiltInKinds(t, env) })

	_, err = env.Kubectl(t.Context(), "apply", "--server-side", "-k", filepath.Join(testenv.Root(), "config", "default"))
	require.NoError(t, err)
	require.NoError(t, testenv.Await(t.Context(), "ownerfix's kinds", func(ctx context.Context) error {
		_, err := env.Kubectl(ctx, "get", "remediations,denials,remediationpolicies")
		return err
	}))
	t.Run("ControllerStopped", func(t *testing.T) { runScripts(t, "decide", env) })
	t.Run("ListsArePaged", func(t *testing.T) { checkListsArePaged(t, env) })

	manager, err := env.StartManager(t.Context(), testenv.ManagerOptions{Args: testenv.FastTimings})
	require.NoError(t, err)
	t.Cleanup(manager.Stop)
	t.Run("ControllerRunning", func(t *testing.T) { runScripts(t, "controller", env) })
}

// runScripts gives each script the files in testdata/common and, with an env, kubectl and an admin's
// kubeconfig. Without one a script has no home directory, and so no cluster.
func runScripts(t *testing.T, dir string, env *testenv.Env) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", dir),
		Setup: func(e *testscript.Env) error {
			path := []string{binDir, e.Getenv("PATH")}
			if env != nil {
				path = append([]string{filepath.Dir(env.ControlPlane.KubectlPath)}, path...)
				e.Setenv("KUBECONFIG", env.Kubeconfig)
				e.Setenv("HOME", e.WorkDir)
			}
			e.Setenv("PATH", strings.Join(path, string(filepath.ListSeparator)))
			e.Setenv("BIN", binDir)
			return os.CopyFS(e.WorkDir, os.DirFS(filepath.Join("testdata", "common")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      exits,
			"eventually": eventually,
			"capture":    capture,
			// pod NAMESPACE ACCOUNT FILE runs a pod of the account, whose log is the file.
			"pod": func(ts *testscript.TestScript, _ bool, args []string) {
				log, err := env.RunPod(t.Context(),
					testenv.Pod(access.Account{Namespace: args[0], Name: args[1]}, args[1]+"-0"))
				ts.Check(err)
				_, err = log.Write([]byte(ts.ReadFile(args[2])))
				ts.Check(err)
			},
		},
	})
}

// exits CODE ARGS... runs the plugin, and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("kubectl-ownerfix", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// eventually PATTERN PROGRAM ARGS... runs the program until what it prints matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	ts.Check(testenv.Await(context.Background(), args[0], func(context.Context) error {
		err := ts.Exec(args[1], args[2:]...)
		if output := ts.ReadFile("stdout") + ts.ReadFile("stderr"); !pattern.MatchString(output) {
			return errors.Join(err, fmt.Errorf("it printed %q", output))
		}
		return nil
	}))
}

// capture VARIABLE PATTERN sets the variable to the first match in the last standard output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if match == "" {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match)
}
