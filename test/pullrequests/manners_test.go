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
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		east := b.need("widgets", "east")
		b.sync()
		pull := b.pulls(forge.Open)[0]
		b.shows(east, v1alpha1.PullRequestOpen, pull.URL)
		assert.Regexp(t, `^ownerfix/prod/operator-widgets-[0-9a-f]{16}$`, pull.Branch)
		assert.Equal(t, "Allow shop/operator to update widgets.example.com/finalizers (prod)", pull.Title)

		t.Log("Neither a restart, nor lost status, nor an unrelated commit causes a write")
		b.syncWithoutWrites()
		b.Commit("main", map[string]string{"README.md": "Hello\n"})
		b.restart()
		east.Status.PullRequest = nil
		b.syncWithoutWrites()
		b.shows(east, v1alpha1.PullRequestOpen, pull.URL)

		west := b.need("widgets", "west")
		b.sync()
		assert.Contains(t, b.pulls(forge.Open)[0].Body, "in the namespaces `east`, `west`")
		assert.Equal(t, 2, strings.Count(b.Diff(pull.Branch), "+kind: RoleBinding"))

		t.Log("After the merge, a further namespace gets a new pull request that keeps the earlier ones")
		b.Merge(pull.Number)
		east.Status.State = v1alpha1.StateCovered
		b.syncWithoutWrites()
		b.shows(east, v1alpha1.PullRequestMerged, pull.URL)
		b.shows(west, v1alpha1.PullRequestMerged, pull.URL)
		north := b.need("widgets", "north")
		b.wait(time.Hour)
		b.sync()
		next := b.pulls(forge.Merged, forge.Open)[1]
		b.shows(north, v1alpha1.PullRequestOpen, next.URL)
		b.shows(west, v1alpha1.PullRequestMerged, pull.URL)
		diff := b.Diff(next.Branch)
		assert.Contains(t, diff, "+  namespace: north")
		assert.NotRegexp(t, `(?m)^-[^-]`, diff)
	})
}

func TestClosedMeansNoUntilAskedAgain(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(_ *testing.T, b *bench) {
		r := b.need("widgets", "east")
		b.sync()
		pull := b.pulls(forge.Open)[0]
		b.Edit(pull.Number, pull.Title, forge.Closed)
		b.syncWithoutWrites()
		b.shows(r, v1alpha1.PullRequestDeclined, pull.URL)

		b.Edit(pull.Number, pull.Title, forge.Open)
		b.syncWithoutWrites()
		b.shows(r, v1alpha1.PullRequestOpen, pull.URL)

		// The no outlasts the branch, the process and the Remediation.
		b.Edit(pull.Number, pull.Title, forge.Closed)
		b.Git("push", "origin", "--delete", pull.Branch)
		b.restart()
		b.remove(r)
		r = b.need("widgets", "west")
		b.syncWithoutWrites()
		b.shows(r, v1alpha1.PullRequestDeclined, pull.URL)

		b.Edit(pull.Number, "[Retry] "+pull.Title, forge.Closed)
		b.wait(time.Hour)
		b.sync()
		b.shows(r, v1alpha1.PullRequestOpen, b.pulls(forge.Closed, forge.Open)[1].URL)
	})
}

func TestWithdrawalIsNotANo(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		r := b.need("widgets", "east")
		b.sync()
		r.Status.State = v1alpha1.StateCovered
		b.sync()
		pull := b.pulls(forge.Closed)[0]
		require.Len(t, pull.Comments, 1)
		assert.Contains(t, pull.Comments[0], "Other RBAC in the cluster now gives the permission")
		assert.Empty(t, b.Tip(pull.Branch))
		b.shows(r, v1alpha1.PullRequestWithdrawn, pull.URL)
		b.syncWithoutWrites()

		b.restart()
		r.Status.State = v1alpha1.StateProposed
		b.clock.SetTime(time.Now())
		b.syncer.Period = time.Hour
		b.syncWithoutWrites()
		b.wait(2 * time.Hour)
		b.sync()
		b.shows(r, v1alpha1.PullRequestOpen, b.pulls(forge.Closed, forge.Open)[1].URL)

		// A Remediation that went while no controller ran leaves no pull request behind.
		b.remove(r)
		b.restart()
		b.sync()
		assert.Len(t, b.pulls(forge.Closed, forge.Closed)[1].Comments, 1)
	})
}

func TestAPersonsCommitIsLeftAlone(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		east := b.need("widgets", "east")
		b.sync()
		pull := b.pulls(forge.Open)[0]
		// An amended commit keeps ownerfix as its author.
		b.Checkout(pull.Branch)
		b.Git("commit", "--amend", "--no-edit")
		b.Git("push", "--force", "origin", "HEAD:refs/heads/"+pull.Branch)
		tip := b.Tip(pull.Branch)

		west := b.need("widgets", "west")
		b.syncWithoutWrites()
		b.shows(east, v1alpha1.PullRequestOpen, pull.URL)
		b.shows(west, v1alpha1.PullRequestPending, pull.URL)

		b.remove(west)
		east.Spec.Approval = v1alpha1.Rejected
		b.sync()
		b.restart()
		b.syncWithoutWrites()
		assert.Len(t, b.pulls(forge.Open)[0].Comments, 1)

		b.Edit(pull.Number, "[withdrawn] "+pull.Title, forge.Closed)
		east.Spec.Approval = ""
		b.wait(time.Hour)
		b.syncWithoutWrites()
		b.shows(east, v1alpha1.PullRequestPending, "")
		assert.Contains(t, east.Status.PullRequest.Message, "Delete the branch")
		assert.Equal(t, tip, b.Tip(pull.Branch))
	})
}

func TestAConflictIsRegenerated(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		// Two insertions into one line always conflict.
		b.Commit("main", map[string]string{"rbac/kustomization.yaml": "resources: []\n"})
		b.need("widgets", "east")
		b.need("gadgets", "east")
		b.sync()
		pulls := b.pulls(forge.Open, forge.Open)
		b.Merge(pulls[0].Number)
		b.sync()
		b.Merge(pulls[1].Number)
		assert.ElementsMatch(t, []string{finalizers("widgets", "east"), finalizers("gadgets", "east")}, b.permissions("rbac"))
	})
}

func TestOneMergePutsNoOtherInConflict(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.useFleet(nil)
		before := b.permissions("prod")
		b.need("widgets", "shop")
		b.need("gadgets", "shop")
		b.need("gizmos", "east")
		b.need("notes", "east")
		b.sync()
		for _, pull := range slices.Backward(b.pulls(forge.Open, forge.Open, forge.Open, forge.Open)) {
			b.Merge(pull.Number)
		}
		assert.ElementsMatch(t, append(before, finalizers("widgets", "shop"), finalizers("gadgets", "shop"),
			finalizers("gizmos", "east"), finalizers("notes", "east")), b.permissions("prod"))
	})
}

func TestNothingIsPolledForNothing(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		staysSilent := func() {
			t.Helper()
			before := b.Requests()
			for range 3 {
				b.wait(time.Hour)
				b.sync()
			}
			assert.Equal(t, before, b.Requests())
		}
		b.sync()
		require.Positive(t, b.Requests(), "the first pass checks the connection")
		staysSilent()

		r := b.need("widgets", "east")
		b.sync()
		pull := b.pulls(forge.Open)[0]
		b.Merge(pull.Number)
		r.Status.State = v1alpha1.StateCovered
		b.sync()
		b.shows(r, v1alpha1.PullRequestMerged, pull.URL)
		b.sync()
		staysSilent()
	})
}

func TestAnUnchangedPollCostsNoQuota(t *testing.T) {
	t.Parallel()
	for _, standIn := range []*forges.StandIn{forges.NewGitHub(t, forges.Options{}), forges.NewGitLab(t, forges.Options{})} {
		b := newBench(t, standIn.Repo)
		first, _, _ := b.need("widgets", "east"), b.need("gadgets", "east"), b.need("gizmos", "east")
		b.sync()
		b.sync()
		counted, requests := standIn.Counted(), b.Requests()
		b.wait(period)
		b.syncWithoutWrites()
		assert.Greater(t, b.Requests(), requests)
		assert.Equal(t, counted, standIn.Counted())

		// It is on the second page.
		pull := b.pulls(forge.Open, forge.Open, forge.Open)[0]
		b.Edit(pull.Number, pull.Title, forge.Closed)
		b.sync()
		b.shows(first, v1alpha1.PullRequestDeclined, pull.URL)
	}
}

func TestTheLimitCountsOnlyThisClusterAcrossPages(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.spec.MaxOpen = 2
		first, _, third := b.need("widgets", "east"), b.need("gadgets", "east"), b.need("gizmos", "east")
		b.sync()
		pulls := b.pulls(forge.Open, forge.Open)
		b.shows(third, v1alpha1.PullRequestPending, "")
		assert.Contains(t, third.Status.PullRequest.Message, "spec.git.maxOpen")

		// Newer pull requests push this cluster's off the first page.
		b.Checkout(pulls[0].Branch)
		b.Git("push", "origin", "HEAD:refs/heads/feature", "HEAD:refs/heads/ownerfix/prod-2/other")
		b.OpenPull("feature", "A feature")
		b.OpenPull("ownerfix/prod-2/other", "Another cluster's")
		b.restart()
		b.syncWithoutWrites()

		b.Edit(pulls[0].Number, pulls[0].Title, forge.Closed)
		b.sync()
		b.shows(first, v1alpha1.PullRequestDeclined, pulls[0].URL)
		b.shows(third, v1alpha1.PullRequestOpen, b.pulls(forge.Closed, forge.Open, forge.Open, forge.Open, forge.Open)[4].URL)
	})
}

func TestAForkCannotSpeakForTheRepository(t *testing.T) {
	t.Parallel()
	for _, standIn := range []*forges.StandIn{forges.NewGitHub(t, forges.Options{}), forges.NewGitLab(t, forges.Options{})} {
		b := newBench(t, standIn.Repo)
		r := b.need("widgets", "east")
		b.sync()
		b.remove(r)
		b.sync()
		branch := b.pulls(forge.Closed)[0].Branch
		standIn.OpenPullFromFork(branch, "Closed at once")
		b.Edit(2, "Closed at once", forge.Closed)
		standIn.OpenPullFromFork(branch, "Left open")

		r = b.need("widgets", "east")
		b.restart()
		b.wait(time.Hour)
		b.sync()
		b.shows(r, v1alpha1.PullRequestOpen, b.pulls(forge.Closed, forge.Closed, forge.Open, forge.Open)[3].URL)
	}
}

func TestARevertedMergeIsProposedAgainAfterADay(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	r := b.need("widgets", "east")
	b.sync()
	b.Merge(1)
	b.Git("revert", "--no-edit", "--mainline=1", "HEAD")
	b.Git("push", "origin", "HEAD:main")
	b.syncWithoutWrites()

	b.wait(25 * time.Hour)
	b.sync()
	pull := b.pulls(forge.Merged, forge.Open)[1]
	b.shows(r, v1alpha1.PullRequestOpen, pull.URL)
	assert.Contains(t, b.Diff(pull.Branch), "widgets/finalizers")
}

func TestANewBaseBranchGetsNewPullRequests(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	b.need("widgets", "east")
	b.sync()
	b.Git("push", "origin", "HEAD:refs/heads/release/v2")
	b.spec.Branch = "release/v2"
	b.sync()
	b.wait(time.Hour)
	b.sync()
	assert.Equal(t, "release/v2", b.pulls(forge.Closed, forge.Open)[1].Base)
}

func TestWhatTheRepositoryHoldsIsNotProposed(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	r := b.need("widgets", "east")
	b.sync()
	b.Checkout(b.pulls(forge.Open)[0].Branch)
	b.Git("push", "origin", "HEAD:main")
	// At first this looks like a merge that the forge has yet to record.
	b.syncWithoutWrites()
	b.shows(r, v1alpha1.PullRequestOpen, b.pulls(forge.Open)[0].URL)
	b.wait(period)
	b.sync()
	assert.Contains(t, b.pulls(forge.Closed)[0].Comments[0], "already holds")
	b.syncWithoutWrites()
	b.shows(r, v1alpha1.PullRequestMerged, "")
}
