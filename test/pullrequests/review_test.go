package pullrequests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/test/forges"
	"github.com/ownerfix/ownerfix/test/testenv"
)

func TestWhatIsApprovedIsNeverWidened(t *testing.T) {
	t.Parallel()
	for name, approve := range map[string]func(forges.Person, int64){
		"approved": forges.Person.Approve, "set to merge": forges.Person.AutoMerge,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
				b.useFleet(nil)
				b.spec.Conventions = &v1alpha1.GitConventions{Labels: []string{"rbac"}}
				east := b.need("widgets", "east")
				b.sync()
				pull := b.pulls(forge.Open)[0]
				approve(b.Person, pull.Number)

				west := b.need("widgets", "west")
				east.Status.PullRequest = nil
				b.restart()
				b.syncWithoutWrites()
				b.shows(east, v1alpha1.PullRequestOpen, pull.URL)
				b.shows(west, v1alpha1.PullRequestPending, pull.URL)

				t.Log("A conflict is ended with the approved lines alone")
				b.Commit("main", files{"prod/kustomization.yaml": overlay + "- more.yaml\n", "prod/more.yaml": "# Soon\n"})
				b.syncWithoutWrites()
				b.wait(period)
				tip := b.Tip(pull.Branch)
				testenv.Eventually(t, func(t *assert.CollectT) {
					b.sync()
					assert.NotEqual(t, tip, b.Tip(pull.Branch))
				})
				assert.Contains(t, b.Diff(pull.Branch), " - more.yaml\n+- operator-widgets-")
				assert.NotContains(t, b.Diff(pull.Branch), "west")
			})
		})
	}
}

func TestWhatWaitsBehindAnApprovalFollowsIt(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.useFleet(nil)
		r := b.need("secrets", "east")
		r.Spec.Permission = grant.Delete(v1alpha1.GroupResource{Resource: "secrets"}, "first")
		b.sync()
		b.Approve(1)
		r.Spec.Permission.ResourceNames, r.Generation = []string{"first", "second"}, 2
		b.syncWithoutWrites()
		b.mergeLast(map[string][]string{"prod": {"shop/operator may delete secrets first in east"}})
		b.wait(time.Hour)
		b.sync()
		b.mergeLast(map[string][]string{"prod": {"shop/operator may delete secrets second in east"}})
	})
}

func TestANoClosesAnApprovedPullRequest(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.useFleet(nil)
		_, west := b.need("widgets", "east"), b.need("widgets", "west")
		b.sync()
		b.Approve(1)
		west.Spec.Approval = v1alpha1.Rejected
		b.sync()
		assert.Contains(t, b.pulls(forge.Closed)[0].Comments[0], "no longer what was approved")
		b.wait(time.Hour)
		b.sync()
		b.mergeLast(map[string][]string{"prod": {finalizers("widgets", "east")}})
	})
}

func TestUpdatingTheBranchIsNotTakingItOver(t *testing.T) {
	t.Parallel()
	for _, rebase := range []bool{false, true} {
		t.Run(fmt.Sprint("rebase=", rebase), func(t *testing.T) {
			t.Parallel()
			onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
				b.useFleet(nil)
				b.need("widgets", "east")
				b.sync()
				pull := b.pulls(forge.Open)[0]
				// The second changes a file that the pull request changes too.
				for _, change := range []files{{"README.md": "Hello\n"}, {"prod/kustomization.yaml": "# Production\n" + overlay}} {
					b.Commit("main", change)
					b.UpdateBranch(pull.Number, rebase)
					b.restart()
					b.syncWithoutWrites()
				}
				west := b.need("widgets", "west")
				b.sync()
				b.shows(west, v1alpha1.PullRequestOpen, pull.URL)

				t.Log("A person's work is still seen beneath an update")
				b.Commit(pull.Branch, files{"NOTES.md": "Mine\n"})
				b.Commit("main", files{"README.md": "Hello again\n"})
				b.UpdateBranch(pull.Number, rebase)
				north := b.need("widgets", "north")
				b.syncWithoutWrites()
				b.shows(north, v1alpha1.PullRequestPending, pull.URL)
			})
		})
	}
}

func TestAnEditHiddenInARebaseIsAPersons(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	b.need("widgets", "east")
	b.sync()
	pull := b.pulls(forge.Open)[0]
	b.Commit("main", files{"README.md": "Hello\n"})
	dir := b.Checkout(pull.Branch)
	b.Git("rebase", "origin/main")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "README.md"), []byte("Mine\n"), 0o600))
	b.Git("commit", "--all", "--amend", "--no-edit")
	b.Git("push", "--force", "origin", "HEAD:refs/heads/"+pull.Branch)
	west := b.need("widgets", "west")
	b.syncWithoutWrites()
	b.shows(west, v1alpha1.PullRequestPending, pull.URL)
}

// openReleasedPull opens a pull request for widgets in east, with the commit that the first release pushed for it.
func (b *bench) openReleasedPull() (branch string) {
	branch = "ownerfix/prod/operator-widgets-7f86eadf09ceb6fa"
	patch, err := filepath.Abs("testdata/released.patch")
	require.NoError(b.t, err)
	b.Git("-c", "user.name=ownerfix", "-c", "user.email=ownerfix@noreply.invalid",
		"am", "--committer-date-is-author-date", patch)
	b.Git("push", "origin", "HEAD:refs/heads/"+branch)
	b.OpenPull(branch, "Allow shop/operator to update widgets.example.com/finalizers (prod)")
	return branch
}

func TestABranchOfTheFirstReleaseIsStillOurs(t *testing.T) {
	t.Parallel()
	for _, updated := range []bool{false, true} {
		onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
			branch := b.openReleasedPull()
			if updated {
				b.Commit("main", files{"README.md": "Hello\n"})
				b.UpdateBranch(1, false)
			}
			b.spec.Conventions = &v1alpha1.GitConventions{AuthorName: "Robot", AuthorEmail: forges.BotEmail}
			b.need("widgets", "east")
			west := b.need("widgets", "west")
			b.sync()
			b.shows(west, v1alpha1.PullRequestOpen, b.pulls(forge.Open)[0].URL)
			assert.Equal(t, 2, strings.Count(b.Diff(branch), "+kind: RoleBinding"))
		})
	}
}
