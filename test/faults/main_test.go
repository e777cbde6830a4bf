// Package faults breaks things around the real manager, and checks that it ends with exactly the
// right RBAC and pull requests. The tests run one after another, each with a manager of its own.
package faults

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/test/forges"
	"github.com/ownerfix/ownerfix/test/testenv"
)

var (
	env     *testenv.Env
	newRepo func(testing.TB, forges.Options) *forges.Repo
)

func TestMain(m *testing.M) {
	testenv.Main(m, testenv.Options{}, func(ctx context.Context, started *testenv.Env) (err error) {
		env = started
		var stop func() error
		if newRepo, stop, err = forges.Start(ctx); err == nil {
			env.OnStop(stop)
		}
		return err
	})
}

// installation is one test's setup: Apply mode, with pull requests to a repository of its own.
type installation struct {
	t    *testing.T
	repo *forges.Repo
	args []string
}

func newInstallation(t *testing.T) installation {
	t.Helper()
	repo, secret := newRepo(t, forges.Options{}), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(secret, "token"), []byte(repo.Token), 0o600))
	git := repo.Spec()
	git.MaxOpen = 100
	policy := v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply, Git: &git}
	require.NoError(t, testenv.SetPolicy(t.Context(), env.Client, policy))
	require.NoError(t, errors.Join(env.Client.DeleteAllOf(t.Context(), &v1alpha1.Denial{}),
		env.Client.DeleteAllOf(t.Context(), &v1alpha1.Remediation{})))
	return installation{
		t, repo, append([]string{"--git-credentials-dir=" + secret, "--git-poll-period=2s"}, testenv.FastTimings...),
	}
}

func (in installation) startManager(args ...string) *testenv.Manager {
	in.t.Helper()
	manager, err := env.StartManager(in.t.Context(), testenv.ManagerOptions{Args: slices.Concat(in.args, args)})
	require.NoError(in.t, err)
	in.t.Cleanup(manager.Stop)
	return manager
}

func metric(t require.TestingT, manager *testenv.Manager, name string, labels ...string) float64 {
	page, err := env.Scrape(context.Background(), manager)
	require.NoError(t, err)
	return testenv.Sum(page, name, labels...)
}

// refusedOperator is an operator that keeps trying a write which needs certain grants.
type refusedOperator struct {
	*testenv.Operator
	needs   []string
	created <-chan struct{}
}

// newOperator returns an operator whose pod goes with the test, so that later managers do not read it.
func newOperator(t *testing.T, resources ...string) *testenv.Operator {
	t.Helper()
	resources = append(resources, "widgets.example.com", "gadgets.example.com", "configmaps")
	op := env.NewOperator(t, testenv.Rules(testenv.Write, resources...)...)
	t.Cleanup(func() {
		assert.NoError(t, env.Client.Delete(context.Background(), op.Pod, client.GracePeriodSeconds(0)))
	})
	return op
}

// newRefused starts an operator whose child is owned by the kinds given. Its log names the Widget.
func newRefused(t *testing.T, ownerKinds ...string) refusedOperator {
	t.Helper()
	p := refusedOperator{Operator: newOperator(t)}
	owners := map[string]*unstructured.Unstructured{
		"Widget": p.Owner("Widget", "release"), "Gadget": p.Owner("Gadget", "compile"),
	}
	child := testenv.ConfigMap(p.Namespace, "release-compile")
	for _, kind := range ownerKinds {
		testenv.Owned(child, owners[kind])
		p.needs = append(p.needs, "here: update "+strings.ToLower(kind)+"s/finalizers")
	}
	p.Refusal(child)
	p.created = p.Retry(child, testenv.Reconciling(owners["Widget"]))
	return p
}

// awaitRecovery checks that each operator ends with its child, exactly its grants and one open pull request
// for each, and that nothing is orphaned.
func (in installation) awaitRecovery(operators ...refusedOperator) {
	in.t.Helper()
	for _, p := range operators {
		testenv.AwaitClosed(in.t, p.created, "the child in "+p.Namespace)
		p.AwaitGrants(p.needs...)
	}
	awaitNoOrphans(in.t)
	testenv.Eventually(in.t, func(c *assert.CollectT) {
		pulls := in.repo.Pulls(c)
		for _, p := range operators {
			var open []string
			for _, pull := range pulls {
				if _, permission, ours := strings.Cut(pull.Title, p.String()+" to "); ours && pull.State == forge.Open {
					open = append(open, "here: "+pullPermission.ReplaceAllString(permission, "$1/finalizers"))
				}
			}
			assert.ElementsMatch(c, p.needs, open, p.Namespace)
		}
	})
}

var pullPermission = regexp.MustCompile(`^(update \w+).*`)

// awaitNoOrphans checks that each granted Remediation has one role and one binding, and that there are no others.
func awaitNoOrphans(t *testing.T) {
	t.Helper()
	testenv.Eventually(t, func(c *assert.CollectT) {
		var remediations v1alpha1.RemediationList
		var roles rbacv1.RoleList
		var bindings rbacv1.RoleBindingList
		ours := client.MatchingLabels{"app.kubernetes.io/managed-by": "ownerfix"}
		require.NoError(c, errors.Join(env.Client.List(t.Context(), &remediations),
			env.Client.List(t.Context(), &roles, ours), env.Client.List(t.Context(), &bindings, ours)))
		var want, roleNames, bindingNames []string
		for _, r := range remediations.Items {
			if r.Status.State == v1alpha1.StateGranted || r.Status.State == v1alpha1.StateRecovered {
				want = append(want, access.GrantPrefix+r.Name)
			}
		}
		for _, role := range roles.Items {
			roleNames = append(roleNames, role.Name)
		}
		for _, binding := range bindings.Items {
			bindingNames = append(bindingNames, binding.Name)
		}
		assert.ElementsMatch(c, want, roleNames)
		assert.ElementsMatch(c, want, bindingNames)
	})
}
