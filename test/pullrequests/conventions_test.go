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
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.need("widgets", "east")
		b.sync()

		b.spec.Conventions = governed()
		key, _, err := forges.NewSSHKey("")
		require.NoError(t, err)
		b.setKey("signingKey", key)
		b.need("gadgets", "east")
		b.need("gizmos", "east")
		b.sync()
		pulls := b.pulls(forge.Open, forge.Open, forge.Open)
		for _, pull := range pulls {
			const who = "Zoë's Robot <robot@example.com>"
			b.Checkout(pull.Branch)
			assert.Regexp(t, `^fix\(rbac\): Allow shop/operator`, pull.Title)
			assert.Equal(t, who+"|"+who+"|"+pull.Title+"|"+who+"\n\n",
				b.Git("log", "-1", "--format=%an <%ae>|%cn <%ce>|%s|%(trailers:key=Signed-off-by,valueonly)"))
			assert.Contains(t, b.Git("cat-file", "commit", "HEAD"), "gpgsig -----BEGIN SSH SIGNATURE-----")
		}
		assert.ElementsMatch(t, governed().Labels, pulls[1].Labels)
		assert.ElementsMatch(t, governed().Labels, pulls[2].Labels)
		b.restart()
		b.syncWithoutWrites()

		t.Log("Its branches stay its own under yet another author")
		b.spec.Conventions = nil
		west := b.need("widgets", "west")
		b.sync()
		b.shows(west, v1alpha1.PullRequestOpen, pulls[0].URL)
	})
}

func TestLabelsThatFailAreTriedAgain(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	b.spec.Conventions = governed()
	b.need("widgets", "east")
	b.Break(only(http.MethodPost, "/labels", forges.Answer(http.StatusBadGateway, nil)))
	b.fails(v1alpha1.ReasonForgeUnavailable, "502")
	b.Break(nil)
	b.wait(period)
	b.sync()
	assert.Equal(t, governed().Labels, b.pulls(forge.Open)[0].Labels)
}

func TestABadSigningKeyIsNamed(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	private, public, err := forges.NewSSHKey("open sesame")
	require.NoError(t, err)
	b.setKey("signingKey", public)
	b.fails(v1alpha1.ReasonInvalidSecret, "signingKey of the Secret ownerfix-git must be a private")
	b.setKey("signingKey", private)
	b.fails(v1alpha1.ReasonInvalidSecret, "passphrase")
	b.setKey("signingKeyPassphrase", "open sesame\n")
	b.sync()
}
