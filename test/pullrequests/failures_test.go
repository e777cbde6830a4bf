package pullrequests

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/pkg/gitops/repository"
	"github.com/ownerfix/ownerfix/test/forges"
)

// only confines a fault to the requests with the method whose path holds the text.
func only(method, text string, fault forges.Fault) forges.Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		return r.Method == method && strings.Contains(r.URL.Path, text) && fault(w, r)
	}
}

func TestEachMistakeIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{TLS: true}, func(_ *testing.T, b *bench) {
		r, right := b.need("widgets", "east"), b.spec
		b.fails(v1alpha1.ReasonUntrustedCertificate, "ca.crt")
		b.setKey("ca.crt", "no certificate")
		b.fails(v1alpha1.ReasonInvalidSecret, "ca.crt")
		b.setKey("ca.crt", b.CA)

		b.setKey("token", "")
		b.fails(v1alpha1.ReasonInvalidSecret, "oc create secret")
		b.setKey("token", "expired-token")
		b.fails(v1alpha1.ReasonUnauthorized, "ownerfix-git")
		b.setKey("token", "\ufeff"+b.Token+"\r\n")

		b.spec.URL = strings.Replace(right.URL, ".git", "-typo", 1)
		b.fails(v1alpha1.ReasonRepositoryNotFound, "-typo")
		b.spec = right
		b.spec.Branch = "trunk"
		b.fails(v1alpha1.ReasonBranchNotFound, `"trunk"`)
		b.shows(r, v1alpha1.PullRequestPending, "")

		b.spec = right
		b.spec.URL = strings.TrimSuffix(right.URL, ".git") + "/"
		b.sync()
		url := b.pulls(forge.Open)[0].URL
		b.Break(only(http.MethodGet, "/api/", forges.Answer(http.StatusBadGateway, nil)))
		b.fails(v1alpha1.ReasonForgeUnavailable, "502")
		b.shows(r, v1alpha1.PullRequestOpen, url)
	})
}

func TestATokenThatOnlyReadsIsNamedBeforeItIsNeeded(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(_ *testing.T, b *bench) {
		b.setKey("token", b.ReadToken)
		b.fails(v1alpha1.ReasonUnauthorized, "can only read")
		b.setKey("token", b.Token)
		b.sync()
	})
}

func TestAMovedRepositoryIsNamed(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(_ *testing.T, b *bench) {
		b.Rename()
		b.fails(v1alpha1.ReasonRepositoryMoved, "renamed")
	})
}

func TestASHA256RepositoryIsRefused(t *testing.T) {
	t.Parallel()
	newBench(t, forges.NewGitHub(t, forges.Options{SHA256: true}).Repo).fails(v1alpha1.ReasonRepositoryUnsupported, "SHA-256")
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.need("widgets", "east")
		for _, route := range []string{"/git-upload-pack", "/git-receive-pack", "/api/"} {
			b.Break(only(http.MethodPost, route, forges.Answer(http.StatusTooManyRequests, http.Header{"Retry-After": {"3600"}})))
			b.fails(v1alpha1.ReasonRateLimited, route)
			before := b.Requests()
			b.wait(time.Hour - time.Second)
			b.fails(v1alpha1.ReasonRateLimited, route)
			assert.Equal(t, before, b.Requests())
			b.wait(time.Second)
		}
		b.Break(nil)
		b.sync()
		b.pulls(forge.Open)
	})
}

func TestBackOffGrowsAndIsBounded(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	b.Break(forges.Answer(http.StatusServiceUnavailable, nil))
	var tries []int
	for second := range 1000 {
		before := b.Requests()
		b.fails(v1alpha1.ReasonForgeUnavailable, "503")
		if b.Requests() > before {
			tries = append(tries, second)
		}
		b.wait(time.Second)
	}
	assert.Equal(t, []int{0, 3, 9, 21, 45, 93, 189, 381, 681, 981}, tries)
}

func TestAFailedCloseIsExplainedOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	r := b.need("widgets", "east")
	b.sync()
	b.remove(r)
	b.Break(only(http.MethodPatch, "", forges.Answer(http.StatusInternalServerError, nil)))
	b.fails(v1alpha1.ReasonForgeUnavailable, "500")
	b.Break(nil)
	b.wait(period)
	b.sync()
	assert.Len(t, b.pulls(forge.Closed)[0].Comments, 1)
}

func TestAPushNeverOverwritesOneThatRacedIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	b.need("widgets", "east")
	b.sync()
	branch := b.pulls(forge.Open)[0].Branch
	b.need("widgets", "west")
	b.Break(only(http.MethodPost, "/git-receive-pack", func(http.ResponseWriter, *http.Request) bool {
		b.Commit(branch, map[string]string{"note.txt": "Mine\n"})
		return false
	}))
	b.fails(v1alpha1.ReasonProposalFailed, branch)
	b.Break(nil)
	b.wait(period)
	b.syncWithoutWrites()
	assert.Contains(t, b.Diff(branch), "+Mine")
}

func TestOneBadProposalHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	b.Commit("main", map[string]string{"rbac/kustomization.yaml": "namespace: west\n"})
	east, west := b.need("widgets", "east"), b.need("gadgets", "west")
	b.fails(v1alpha1.ReasonProposalFailed, "into the namespace west")
	b.shows(east, v1alpha1.PullRequestPending, "")
	assert.Contains(t, east.Status.PullRequest.Message, "spec.git.path")
	b.shows(west, v1alpha1.PullRequestOpen, b.pulls(forge.Open)[0].URL)
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	require.NoError(t, os.Symlink(".github/workflows", filepath.Join(b.Checkout("main"), "rbac")))
	b.Commit("main", nil)
	b.need("widgets", "east")
	b.fails(v1alpha1.ReasonProposalFailed, "rbac is a file, a link or a submodule")
	assert.Zero(t, b.Writes())
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	b := newBench(t, forges.NewGitHub(t, forges.Options{}).Repo)
	b.Commit("main", map[string]string{"rbac/kustomization.yaml": "resources: []\n" + strings.Repeat("#\n", repository.MaxFile)})
	b.need("widgets", "east")
	b.sync()
	assert.NotContains(t, b.Diff(b.pulls(forge.Open)[0].Branch), "kustomization.yaml")

	b.Commit("main", map[string]string{"README.md": "Hello\n"})
	var downloads atomic.Int32
	b.Break(only(http.MethodPost, "/git-upload-pack", func(w http.ResponseWriter, _ *http.Request) bool {
		downloads.Add(1)
		packet := "8005\x01" + strings.Repeat("x", 0x8000)
		for _, err := io.WriteString(w, "00000008NAK\n"); err == nil; {
			_, err = io.WriteString(w, packet)
		}
		return true
	}))
	b.fails(v1alpha1.ReasonRepositoryTooLarge, "64 MiB")
	b.wait(time.Hour)
	b.fails(v1alpha1.ReasonRepositoryTooLarge, "64 MiB")
	assert.EqualValues(t, 1, downloads.Load())
}

func TestTheTokenGoesNowhereElse(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.Break(func(w http.ResponseWriter, r *http.Request) bool {
			http.Error(w, "Refused "+r.Header.Get("Authorization")+" for "+b.Token, http.StatusForbidden)
			return true
		})
		b.fails(v1alpha1.ReasonUnauthorized, "Refused Basic [redacted] for [redacted]")

		elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
		defer elsewhere.Close()
		for _, route := range []string{"/info/refs", "/api/"} {
			b.Break(only(http.MethodGet, route, forges.Answer(http.StatusFound, http.Header{"Location": {elsewhere.URL + route}})))
			b.wait(time.Hour)
			b.fails(v1alpha1.ReasonInvalidURL, "redirects to "+elsewhere.URL)
		}
	})
}

func TestGitHubApp(t *testing.T) {
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	github := forges.NewGitHub(t, forges.Options{})
	github.InstallApp("41", "42", &key.PublicKey)
	b := newBench(t, github.Repo)
	b.need("widgets", "east")
	b.setKey("token", "")
	b.setKey("githubAppID", "40\n")
	b.fails(v1alpha1.ReasonInvalidSecret, "githubAppInstallationID")
	b.setKey("githubAppInstallationID", "42")
	b.fails(v1alpha1.ReasonInvalidSecret, "githubAppPrivateKey")
	b.setKey("githubAppPrivateKey", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	b.fails(v1alpha1.ReasonUnauthorized, "access_tokens")
	b.setKey("githubAppID", "41")
	b.sync()
	b.pulls(forge.Open)
}
