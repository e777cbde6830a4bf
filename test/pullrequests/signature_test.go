//go:build e2e

package pullrequests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/test/forges"
)

func TestGiteaShowsTheSignatureAsVerified(t *testing.T) {
	t.Parallel()
	private, public, err := forges.NewOpenPGPKey("open sesame")
	require.NoError(t, err)
	gitea.AddOpenPGPKey(t, public)
	for name, key := range map[string]string{"SSH": gitea.SSHKey, "OpenPGP": private, "none": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, newRepo(t))
			f.spec.Conventions = governed()
			f.setKey("signingKey", "\ufeff"+strings.ReplaceAll(key, "\n", "\r\n"))
			f.setKey("signingKeyPassphrase", "open sesame")
			f.need("widgets", "east")
			f.sync()
			shown := gitea.Verification(t, f.Repo, f.pulls(forge.Open)[0].Branch)
			assert.Equal(t, key != "", shown.Verified, shown.Reason)
		})
	}
}
