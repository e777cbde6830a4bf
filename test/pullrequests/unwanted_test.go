package pullrequests

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
)

func reject(r *v1alpha1.Remediation)   { r.Spec.Approval = v1alpha1.Rejected }
func disprove(r *v1alpha1.Remediation) { r.Labels[v1alpha1.VerdictLabel] = string(v1alpha1.Disproved) }
func supersede(r *v1alpha1.Remediation) {
	r.Labels[v1alpha1.VerdictLabel] = string(v1alpha1.Superseded)
}

func TestWhatIsRejectedOrAWrongGuessIsNotProposed(t *testing.T) {
	t.Parallel()
	for why, ruleOut := range map[string]func(*v1alpha1.Remediation){
		"rejected": reject, "disproved": disprove, "explains the refusals better": supersede,
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, newRepo(t))
			ruleOut(b.need("gadgets", "east"))
			b.syncWithoutWrites()

			east, west := b.need("widgets", "east"), b.need("widgets", "west")
			b.sync()
			ruleOut(west)
			b.sync()
			pull := b.pulls(forge.Open)[0]
			assert.Contains(t, b.Diff(pull.Branch), "namespace: east")
			assert.NotContains(t, b.Diff(pull.Branch)+pull.Body, "west")
			assert.Nil(t, west.Status.PullRequest)

			ruleOut(east)
			b.sync()
			assert.Contains(t, b.pulls(forge.Closed)[0].Comments[0], why)
		})
	}
}

func TestARejectionHoldsAgainstWiderRules(t *testing.T) {
	t.Parallel()
	const clusterRole = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: manager}\n" + roleRules
	onlyEast := map[string][]string{"prod": {finalizers("widgets", "east")}, "stage": nil}
	for name, boundIn := range map[string][]string{"bound cluster-wide": {""}, "bound in both namespaces": {"east", "west"}} {
		t.Run("the operator's ClusterRole is "+name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, newRepo(t))
			b.useFleet(files{"base/rbac.yaml": clusterRole})
			b.ownRoles = map[types.NamespacedName][]string{{Name: "manager"}: boundIn}
			b.need("widgets", "east")
			west := b.need("widgets", "west")
			if boundIn[0] == "" {
				// Its own status has yet to show the rejection below.
				b.need("widgets", "")
			}
			b.sync()
			branch := b.pulls(forge.Open)[0].Branch
			require.Contains(t, b.Diff(branch), "base/rbac.yaml")

			reject(west)
			b.sync()
			assert.NotContains(t, b.Diff(branch), "ClusterRole")
			assert.NotContains(t, b.Diff(branch), "base/rbac.yaml")
			b.mergeLast(onlyEast)
		})
	}
	t.Run("a merged file that nothing lists has the rejected namespace", func(t *testing.T) {
		t.Parallel()
		b := newBench(t, newRepo(t))
		b.useFleet(nil)
		east, west := b.need("widgets", "east"), b.need("widgets", "west")
		b.sync()
		b.Merge(1)
		b.Commit("main", files{"prod/kustomization.yaml": overlay})
		reject(west)
		east.Status.PullRequest = nil
		b.wait(time.Hour)
		b.fails(v1alpha1.ReasonProposalFailed, "into the namespace west")
		b.pulls(forge.Merged)
	})
}

func TestARejectionIsFlaggedOnABranchThatAPersonHasCommittedTo(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	_, west := b.need("widgets", "east"), b.need("widgets", "west")
	b.sync()
	branch := b.pulls(forge.Open)[0].Branch
	b.Commit(branch, files{"NOTES.md": "Mine\n"})
	tip := b.Tip(branch)

	reject(west)
	b.sync()
	b.restart()
	b.syncWithoutWrites()
	pull := b.pulls(forge.Open)[0]
	assert.True(t, strings.HasPrefix(pull.Title, "[withdrawn]"), pull.Title)
	require.Len(t, pull.Comments, 1)
	assert.Contains(t, pull.Comments[0], "in the namespace `west`, where it must not be given. A person rejected")
	b.shows(west, v1alpha1.PullRequestOpen, pull.URL)
	assert.Equal(t, tip, b.Tip(branch))

	west.Spec.Approval = ""
	b.sync()
	assert.NotContains(t, b.pulls(forge.Open)[0].Title, "[withdrawn]")
}

func TestARejectionClosesAnApprovedPullRequestOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	b.openReleasedPull()
	b.Approve(1)
	east := b.need("widgets", "east")
	east.Status.PullRequest = &v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestOpen, URL: b.pulls(forge.Open)[0].URL}
	west := b.need("widgets", "west")
	b.syncWithoutWrites()

	reject(east)
	b.sync()
	assert.Contains(t, b.pulls(forge.Closed)[0].Comments[0], "A person rejected")
	b.wait(time.Hour)
	b.sync()
	next := b.pulls(forge.Closed, forge.Open)[1]
	b.shows(west, v1alpha1.PullRequestOpen, next.URL)
	assert.NotContains(t, b.Diff(next.Branch), "east")
}
