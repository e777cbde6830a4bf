package pullrequests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/test/forges"
)

func governed() *v1alpha1.GitConventions {
	return &v1alpha1.GitConventions{
		AuthorName: "Zoë's Robot", AuthorEmail: forges.BotEmail, SignOff: v1alpha1.SignOffAlways,
		Prefix: "fix(rbac):", Labels: []string{"needs review", "rbac", "team/platform"},
	}
}

func TestConventionsShapeCommitsAndPullRequests(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, f *fixture) {
		f.need("widgets", "east")
		f.sync()

		f.spec.Conventions = governed()
		key, _, err := forges.NewSSHKey("")
		require.NoError(t, err)
		f.setKey("signingKey", key)
		f.need("gadgets", "east")
		f.need("gizmos", "east")
		f.sync()
		pulls := f.pulls(forge.Open, forge.Open, forge.Open)
		for _, pull := range pulls {
			const who = "Zoë's Robot <robot@example.com>"
			f.Checkout(pull.Branch)
			assert.Regexp(t, `^fix\(rbac\): Allow shop/operator`, pull.Title)
			assert.Equal(t, who+"|"+who+"|"+pull.Title+"|"+who+"\n\n",
				f.Git("log", "-1", "--format=%an <%ae>|%cn <%ce>|%s|%(trailers:key=Signed-off-by,valueonly)"))
			assert.Contains(t, f.Git("cat-file", "commit", "HEAD"), "gpgsig -----BEGIN SSH SIGNATURE-----")
		}
		assert.ElementsMatch(t, governed().Labels, pulls[1].Labels)
		assert.ElementsMatch(t, governed().Labels, pulls[2].Labels)
		f.restart()
		f.syncWithoutWrites()

		t.Log("Its branches stay its own under yet another author")
		f.spec.Conventions = nil
		west := f.need("widgets", "west")
		f.sync()
		f.shows(west, v1alpha1.PullRequestOpen, pulls[0].URL)
	})
}

func TestLabelsThatFailAreTriedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, forges.NewGitHub(t, forges.Options{}).Repo)
	f.spec.Conventions = governed()
	f.need("widgets", "east")
	f.Break(onlyFor(http.MethodPost, "/labels", forges.Answer(http.StatusBadGateway, nil)))
	f.fails(v1alpha1.ReasonForgeUnavailable, "502")
	f.Break(nil)
	f.advance(period)
	f.sync()
	assert.Equal(t, governed().Labels, f.pulls(forge.Open)[0].Labels)
}

func TestABadSigningKeyIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, newRepo(t))
	private, public, err := forges.NewSSHKey("open sesame")
	require.NoError(t, err)
	f.setKey("signingKey", public)
	f.fails(v1alpha1.ReasonInvalidSecret, "signingKey of the Secret ownerfix-git must be a private")
	f.setKey("signingKey", private)
	f.fails(v1alpha1.ReasonInvalidSecret, "passphrase")
	f.setKey("signingKeyPassphrase", "open sesame\n")
	f.sync()
}
