package pullrequests

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/test/forges"
)

func TestOnePullRequestCoversAllNamespaces(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		east := f.need("widgets", "east")
		f.sync()
		pull := f.pulls(forge.Open)[0]
		f.shows(east, v1alpha1.PullRequestOpen, pull.URL)
		assert.Regexp(t, `^ownerfix/prod/operator-widgets-[0-9a-f]{16}$`, pull.Branch)
		assert.Equal(t, "Allow shop/operator to update widgets.example.com/finalizers (prod)", pull.Title)

		t.Log("Neither a restart, nor lost status, nor an unrelated commit causes a write")
		f.syncWithoutWrites()
		f.Commit("main", map[string]string{"README.md": "Hello\n"})
		f.restart()
		east.Status.PullRequest = nil
		f.syncWithoutWrites()
		f.shows(east, v1alpha1.PullRequestOpen, pull.URL)

		west := f.need("widgets", "west")
		f.sync()
		assert.Contains(t, f.pulls(forge.Open)[0].Body, "in the namespaces `east`, `west`")
		assert.Equal(t, 2, strings.Count(f.Diff(pull.Branch), "+kind: RoleBinding"))

		t.Log("After the merge, a further namespace gets a new pull request that keeps the earlier ones")
		f.Merge(pull.Number)
		east.Status.State = v1alpha1.StateCovered
		f.syncWithoutWrites()
		f.shows(east, v1alpha1.PullRequestMerged, pull.URL)
		f.shows(west, v1alpha1.PullRequestMerged, pull.URL)
		north := f.need("widgets", "north")
		f.advance(time.Hour)
		f.sync()
		next := f.pulls(forge.Merged, forge.Open)[1]
		f.shows(north, v1alpha1.PullRequestOpen, next.URL)
		f.shows(west, v1alpha1.PullRequestMerged, pull.URL)
		diff := f.Diff(next.Branch)
		assert.Contains(t, diff, "+  namespace: north")
		assert.NotRegexp(t, `(?m)^-[^-]`, diff)
	})
}

func TestAClosedPullRequestIsDeclinedUntilAskedForAgain(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(_ *testing.T, f *fixture) {
		r := f.need("widgets", "east")
		f.sync()
		pull := f.pulls(forge.Open)[0]
		f.Edit(pull.Number, pull.Title, forge.Closed)
		f.syncWithoutWrites()
		f.shows(r, v1alpha1.PullRequestDeclined, pull.URL)

		f.Edit(pull.Number, pull.Title, forge.Open)
		f.syncWithoutWrites()
		f.shows(r, v1alpha1.PullRequestOpen, pull.URL)

		// Being declined outlasts the branch, the process and the Remediation.
		f.Edit(pull.Number, pull.Title, forge.Closed)
		f.Git("push", "origin", "--delete", pull.Branch)
		f.restart()
		f.remove(r)
		r = f.need("widgets", "west")
		f.syncWithoutWrites()
		f.shows(r, v1alpha1.PullRequestDeclined, pull.URL)

		f.Edit(pull.Number, "[Retry] "+pull.Title, forge.Closed)
		f.advance(time.Hour)
		f.sync()
		f.shows(r, v1alpha1.PullRequestOpen, f.pulls(forge.Closed, forge.Open)[1].URL)
	})
}

func TestAWithdrawnPullRequestIsOpenedAgainWhenNeeded(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		r := f.need("widgets", "east")
		f.sync()
		r.Status.State = v1alpha1.StateCovered
		f.sync()
		pull := f.pulls(forge.Closed)[0]
		require.Len(t, pull.Comments, 1)
		assert.Contains(t, pull.Comments[0], "Other RBAC in the cluster now gives the permission")
		assert.Empty(t, f.Tip(pull.Branch))
		f.shows(r, v1alpha1.PullRequestWithdrawn, pull.URL)
		f.syncWithoutWrites()

		f.restart()
		r.Status.State = v1alpha1.StateProposed
		f.clock.SetTime(time.Now())
		f.syncer.Period = time.Hour
		f.syncWithoutWrites()
		f.advance(2 * time.Hour)
		f.sync()
		f.shows(r, v1alpha1.PullRequestOpen, f.pulls(forge.Closed, forge.Open)[1].URL)

		// A Remediation that went while no controller ran leaves no pull request behind.
		f.remove(r)
		f.restart()
		f.sync()
		assert.Len(t, f.pulls(forge.Closed, forge.Closed)[1].Comments, 1)
	})
}

func TestAPersonsCommitIsLeftAlone(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		east := f.need("widgets", "east")
		f.sync()
		pull := f.pulls(forge.Open)[0]
		// An amended commit keeps ownerfix as its author.
		f.Checkout(pull.Branch)
		f.Git("commit", "--amend", "--no-edit")
		f.Git("push", "--force", "origin", "HEAD:refs/heads/"+pull.Branch)
		tip := f.Tip(pull.Branch)

		west := f.need("widgets", "west")
		f.syncWithoutWrites()
		f.shows(east, v1alpha1.PullRequestOpen, pull.URL)
		f.shows(west, v1alpha1.PullRequestPending, pull.URL)

		f.remove(west)
		east.Spec.Approval = v1alpha1.Rejected
		f.sync()
		f.restart()
		f.syncWithoutWrites()
		assert.Len(t, f.pulls(forge.Open)[0].Comments, 1)

		f.Edit(pull.Number, "[withdrawn] "+pull.Title, forge.Closed)
		east.Spec.Approval = ""
		f.advance(time.Hour)
		f.syncWithoutWrites()
		f.shows(east, v1alpha1.PullRequestPending, "")
		assert.Contains(t, east.Status.PullRequest.Message, "Delete the branch")
		assert.Equal(t, tip, f.Tip(pull.Branch))
	})
}

func TestAConflictIsRegenerated(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		// Two insertions into one line always conflict.
		f.Commit("main", map[string]string{"rbac/kustomization.yaml": "resources: []\n"})
		f.need("widgets", "east")
		f.need("gadgets", "east")
		f.sync()
		pulls := f.pulls(forge.Open, forge.Open)
		f.Merge(pulls[0].Number)
		f.sync()
		f.Merge(pulls[1].Number)
		assert.ElementsMatch(t, []string{finalizers("widgets", "east"), finalizers("gadgets", "east")},
			f.permissions("rbac"))
	})
}

func TestOneMergePutsNoOtherInConflict(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		f.useFleet(nil)
		before := f.permissions("prod")
		f.need("widgets", "shop")
		f.need("gadgets", "shop")
		f.need("gizmos", "east")
		f.need("notes", "east")
		f.sync()
		for _, pull := range slices.Backward(f.pulls(forge.Open, forge.Open, forge.Open, forge.Open)) {
			f.Merge(pull.Number)
		}
		assert.ElementsMatch(t, append(before, finalizers("widgets", "shop"), finalizers("gadgets", "shop"),
			finalizers("gizmos", "east"), finalizers("notes", "east")), f.permissions("prod"))
	})
}

func TestTheForgeIsNotPolledWithNothingToFollow(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		staysSilent := func() {
			t.Helper()
			before := f.Requests()
			for range 3 {
				f.advance(time.Hour)
				f.sync()
			}
			assert.Equal(t, before, f.Requests())
		}
		f.sync()
		require.Positive(t, f.Requests(), "the first pass checks the connection")
		staysSilent()

		r := f.need("widgets", "east")
		f.sync()
		pull := f.pulls(forge.Open)[0]
		f.Merge(pull.Number)
		r.Status.State = v1alpha1.StateCovered
		f.sync()
		f.shows(r, v1alpha1.PullRequestMerged, pull.URL)
		f.sync()
		staysSilent()
	})
}

func TestAnUnchangedPollCostsNoQuota(t *testing.T) {
	t.Parallel()
	for _, standIn := range []*forges.StandIn{
		forges.NewGitHub(t, forges.Options{}), forges.NewGitLab(t, forges.Options{}),
	} {
		f := newFixture(t, standIn.Repo)
		first, _, _ := f.need("widgets", "east"), f.need("gadgets", "east"), f.need("gizmos", "east")
		f.sync()
		f.sync()
		counted, requests := standIn.Counted(), f.Requests()
		f.advance(period)
		f.syncWithoutWrites()
		assert.Greater(t, f.Requests(), requests)
		assert.Equal(t, counted, standIn.Counted())

		// It is on the second page.
		pull := f.pulls(forge.Open, forge.Open, forge.Open)[0]
		f.Edit(pull.Number, pull.Title, forge.Closed)
		f.sync()
		f.shows(first, v1alpha1.PullRequestDeclined, pull.URL)
	}
}

func TestTheLimitCountsOnlyThisClusterAcrossPages(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		f.spec.MaxOpen = 2
		first, _, third := f.need("widgets", "east"), f.need("gadgets", "east"), f.need("gizmos", "east")
		f.sync()
		pulls := f.pulls(forge.Open, forge.Open)
		f.shows(third, v1alpha1.PullRequestPending, "")
		assert.Contains(t, third.Status.PullRequest.Message, "spec.git.maxOpen")

		// Newer pull requests push this cluster's off the first page.
		f.Checkout(pulls[0].Branch)
		f.Git("push", "origin", "HEAD:refs/heads/feature", "HEAD:refs/heads/ownerfix/prod-2/other")
		f.OpenPull("feature", "A feature")
		f.OpenPull("ownerfix/prod-2/other", "Another cluster's")
		f.restart()
		f.syncWithoutWrites()

		f.Edit(pulls[0].Number, pulls[0].Title, forge.Closed)
		f.sync()
		f.shows(first, v1alpha1.PullRequestDeclined, pulls[0].URL)
		f.shows(third, v1alpha1.PullRequestOpen,
			f.pulls(forge.Closed, forge.Open, forge.Open, forge.Open, forge.Open)[4].URL)
	})
}

func TestAPullRequestFromAForkIsIgnored(t *testing.T) {
	t.Parallel()
	for _, standIn := range []*forges.StandIn{
		forges.NewGitHub(t, forges.Options{}), forges.NewGitLab(t, forges.Options{}),
	} {
		f := newFixture(t, standIn.Repo)
		r := f.need("widgets", "east")
		f.sync()
		f.remove(r)
		f.sync()
		branch := f.pulls(forge.Closed)[0].Branch
		standIn.OpenPullFromFork(branch, "Closed at once")
		f.Edit(2, "Closed at once", forge.Closed)
		standIn.OpenPullFromFork(branch, "Left open")

		r = f.need("widgets", "east")
		f.restart()
		f.advance(time.Hour)
		f.sync()
		f.shows(r, v1alpha1.PullRequestOpen, f.pulls(forge.Closed, forge.Closed, forge.Open, forge.Open)[3].URL)
	}
}

func TestARevertedMergeIsProposedAgainAfterADay(t *testing.T) {
	t.Parallel()
	f := newFixture(t, forges.NewGitHub(t, forges.Options{}).Repo)
	r := f.need("widgets", "east")
	f.sync()
	f.Merge(1)
	f.Git("revert", "--no-edit", "--mainline=1", "HEAD")
	f.Git("push", "origin", "HEAD:main")
	f.syncWithoutWrites()

	f.advance(25 * time.Hour)
	f.sync()
	pull := f.pulls(forge.Merged, forge.Open)[1]
	f.shows(r, v1alpha1.PullRequestOpen, pull.URL)
	assert.Contains(t, f.Diff(pull.Branch), "widgets/finalizers")
}

func TestANewBaseBranchGetsNewPullRequests(t *testing.T) {
	t.Parallel()
	f := newFixture(t, forges.NewGitHub(t, forges.Options{}).Repo)
	f.need("widgets", "east")
	f.sync()
	f.Git("push", "origin", "HEAD:refs/heads/release/v2")
	f.spec.Branch = "release/v2"
	f.sync()
	f.advance(time.Hour)
	f.sync()
	assert.Equal(t, "release/v2", f.pulls(forge.Closed, forge.Open)[1].Base)
}

func TestWhatTheRepositoryHasIsNotProposed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, forges.NewGitHub(t, forges.Options{}).Repo)
	r := f.need("widgets", "east")
	f.sync()
	f.Checkout(f.pulls(forge.Open)[0].Branch)
	f.Git("push", "origin", "HEAD:main")
	// At first this looks like a merge that the forge has yet to record.
	f.syncWithoutWrites()
	f.shows(r, v1alpha1.PullRequestOpen, f.pulls(forge.Open)[0].URL)
	f.advance(period)
	f.sync()
	assert.Contains(t, f.pulls(forge.Closed)[0].Comments[0], "already holds")
	f.syncWithoutWrites()
	f.shows(r, v1alpha1.PullRequestMerged, "")
}
