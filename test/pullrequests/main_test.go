// Package pullrequests holds the contract that all three forges meet, and tests the controller
// against a real API server. With the build tag e2e it runs against a real Gitea, and else against the stand-ins.
package pullrequests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/test/forges"
)

// gitea is nil unless forges.UseGitea is true.
var gitea *forges.Gitea

func TestMain(m *testing.M) {
	if !forges.UseGitea {
		m.Run()
		return
	}
	var err error
	if gitea, err = forges.StartGitea(context.Background()); err == nil {
		m.Run()
		err = gitea.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// newRepo is for a test that does not concern the forge.
func newRepo(t *testing.T) *forges.Repo {
	if forges.UseGitea {
		return gitea.NewRepo(t, forges.Options{})
	}
	return forges.NewGitHub(t, forges.Options{}).Repo
}

const period = 30 * time.Second

// bench plays the controller for a Syncer: it holds the Remediations, and stores their statuses.
type bench struct {
	*forges.Repo
	t            *testing.T
	clock        *clocktesting.FakePassiveClock
	secret       string
	account      v1alpha1.ServiceAccountReference
	spec         v1alpha1.GitSpec
	syncer       *gitops.Syncer
	remediations []*v1alpha1.Remediation
	// ownRoles are the account's in the cluster, and deleted the namespaces that the cluster lacks.
	ownRoles map[types.NamespacedName][]string
	deleted  []string
	// logged holds the Syncer's log lines.
	logged []string
}

func newBench(t *testing.T, repo *forges.Repo) *bench {
	b := &bench{
		Repo: repo, t: t, clock: clocktesting.NewFakePassiveClock(time.Now()), secret: t.TempDir(), spec: repo.Spec(),
		account: v1alpha1.ServiceAccountReference{Namespace: "shop", Name: "operator"},
	}
	b.setKey("token", repo.Token+"\n")
	b.restart()
	return b
}

var standIns = map[string]func(testing.TB, forges.Options) *forges.StandIn{
	"GitHub": forges.NewGitHub, "GitLab": forges.NewGitLab,
}

// onEachForge runs one clause of the contract.
func onEachForge(t *testing.T, options forges.Options, clause func(*testing.T, *bench)) {
	if forges.UseGitea {
		t.Run("Gitea", func(t *testing.T) { clause(t, newBench(t, gitea.NewRepo(t, options))) })
		return
	}
	for name, newStandIn := range standIns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clause(t, newBench(t, newStandIn(t, options).Repo))
		})
	}
}

func (b *bench) setKey(key, value string) {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.secret, key), []byte(value), 0o600))
}

func (b *bench) restart() {
	b.syncer = &gitops.Syncer{CredentialsDir: b.secret, Period: period, Clock: b.clock}
	b.t.Cleanup(b.syncer.Close)
}

func (b *bench) wait(d time.Duration) { b.clock.SetTime(b.clock.Now().Add(d)) }

// need adds a proposed Remediation.
func (b *bench) need(resource, namespace string) *v1alpha1.Remediation {
	r := grant.NewRemediation(v1alpha1.RemediationSpec{
		ServiceAccount: b.account, Namespace: namespace,
		Permission: grant.Finalizers(v1alpha1.GroupResource{Group: "example.com", Resource: resource}),
	}, v1alpha1.Inferred)
	r.Generation, r.Status.State = 1, v1alpha1.StateProposed
	r.CreationTimestamp.Time = time.Unix(int64(len(b.remediations)), 0)
	b.remediations = append(b.remediations, r)
	return r
}

func (b *bench) remove(r *v1alpha1.Remediation) {
	b.remediations = slices.DeleteFunc(b.remediations, func(other *v1alpha1.Remediation) bool { return other == r })
}

// try makes one pass, and returns its failure.
func (b *bench) try() *forge.Failure {
	var stored []v1alpha1.Remediation
	for _, r := range b.remediations {
		stored = append(stored, *r.DeepCopy())
	}
	proposals := gitops.Gather(stored, nil, func(v1alpha1.ServiceAccountReference) v1alpha1.Mode { return v1alpha1.ModePropose })
	for _, proposal := range proposals {
		proposal.OwnRoles = b.ownRoles
	}
	ctx := logr.NewContext(b.t.Context(), funcr.NewJSON(func(line string) { b.logged = append(b.logged, line) }, funcr.Options{}))
	exists := func(namespace string) bool { return !slices.Contains(b.deleted, namespace) }
	result := b.syncer.SyncWithNamespaces(ctx, gitops.Target{Spec: b.spec}, proposals, exists)
	for _, r := range b.remediations {
		r.Status.PullRequest = result.Statuses[r.Name]
	}
	return result.Failure
}

func (b *bench) sync() {
	b.t.Helper()
	require.Nil(b.t, b.try())
}

func (b *bench) syncWithoutWrites() {
	b.t.Helper()
	before := b.Writes()
	b.sync()
	require.Equal(b.t, before, b.Writes(), "the pass wrote to the forge")
}

func (b *bench) fails(reason, mentioning string) {
	b.t.Helper()
	failure := b.try()
	require.NotNil(b.t, failure)
	require.Equal(b.t, reason, failure.Reason, failure.Message)
	require.Contains(b.t, failure.Message, mentioning)
	require.NotContains(b.t, failure.Message, b.Token)
}

// pulls returns all pull requests, which must be in these states.
func (b *bench) pulls(states ...forge.State) []forges.Pull {
	b.t.Helper()
	pulls := b.Pulls(b.t)
	var got []forge.State
	for _, pull := range pulls {
		got = append(got, pull.State)
	}
	require.Equal(b.t, states, got)
	return pulls
}

func (b *bench) shows(r *v1alpha1.Remediation, state v1alpha1.PullRequestState, url string) {
	b.t.Helper()
	require.NotNil(b.t, r.Status.PullRequest)
	require.Equal(b.t, state, r.Status.PullRequest.State, r.Status.PullRequest.Message)
	require.Equal(b.t, url, r.Status.PullRequest.URL)
}
