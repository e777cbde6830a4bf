package forges

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	giteaUser = "platform"
	giteaBot  = "robot"
	// BotEmail is the address of the account that ownerfix's token belongs to.
	BotEmail = "robot@example.com"
	// Gitea does not run as root, so root's tests run it as nobody.
	nobody      = 65534
	giteaConfig = `[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[api]
MAX_RESPONSE_ITEMS = %[2]d
DEFAULT_PAGING_NUM = %[2]d
; Tests move faster than this queue would.
[queue.push_update]
TYPE = immediate
[repository.signing]
TRUSTED_SSH_KEYS = %[3]s
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
`
)

// Gitea is a running server.
type Gitea struct {
	dir, address string
	// SSHKey is a private key whose signatures the server trusts.
	SSHKey string
	// token is the person's. The others are the bot's: one with every scope, one with those that the docs ask for,
	// and one that can only read.
	token, botOwnToken, botToken, readToken string
	server                                  *exec.Cmd
	repos                                   atomic.Int32
}

// StartGitea installs Gitea if it is missing, and starts it. The caller must stop it.
func StartGitea(ctx context.Context) (_ *Gitea, err error) {
	g := &Gitea{}
	if g.dir, err = os.MkdirTemp("", "ownerfix-gitea-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, g.Stop())
		}
	}()
	if g.address, err = testenv.FreeAddress(ctx); err != nil {
		return nil, err
	}
	if err := g.install(ctx); err != nil {
		return nil, err
	}
	const (
		create   = "admin user create --random-password --must-change-password=false --access-token --username "
		generate = "admin user generate-access-token --raw --username " + giteaBot + " --token-name "
	)
	for _, step := range []struct {
		args     string
		lastWord *string
	}{
		{"migrate", new(string)},
		{create + giteaUser + " --email platform@example.com", &g.token},
		{create + giteaBot + " --email " + BotEmail, &g.botOwnToken},
		{generate + "ownerfix --scopes write:repository,write:issue", &g.botToken},
		{generate + "reader --scopes read:repository,read:issue", &g.readToken},
	} {
		output, err := g.command(ctx, strings.Fields(step.args)...).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("gitea %s: %w: %s", step.args, err, output)
		}
		words := strings.Fields("none " + string(output))
		*step.lastWord = words[len(words)-1]
	}
	server := g.command(context.WithoutCancel(ctx), "web")
	if err := server.Start(); err != nil {
		return nil, err
	}
	g.server = server
	return g, testenv.Await(ctx, "Gitea", func(ctx context.Context) error {
		_, err := testenv.Get(ctx, "http://"+g.address+"/api/healthz", "")
		return err
	})
}

// install copies the program, since the directory that holds it may be closed to other users.
func (g *Gitea) install(ctx context.Context) error {
	tools, err := testenv.Tool(ctx, "conda", "gitea")
	if err != nil {
		return err
	}
	program, err := os.ReadFile(filepath.Join(tools, "gitea"))
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(g.address)
	config := filepath.Join(g.dir, "app.ini")
	var publicKey string
	if g.SSHKey, publicKey, err = NewSSHKey(""); err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(filepath.Join(g.dir, "gitea"), program, 0o755),
		os.WriteFile(config, fmt.Appendf(nil, giteaConfig, port, pageSize, publicKey), 0o600))
	if err == nil && os.Geteuid() == 0 {
		err = errors.Join(os.Chown(g.dir, nobody, nobody), os.Chown(config, nobody, nobody))
	}
	return err
}

func (g *Gitea) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(g.dir, "gitea"),
		append([]string{"--work-path", g.dir, "--config", filepath.Join(g.dir, "app.ini")}, args...)...)
	command.Dir, command.Env = g.dir, []string{"HOME=" + g.dir, "USER=" + giteaUser, "PATH=" + os.Getenv("PATH")}
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

// Stop ends the server, and removes its data.
func (g *Gitea) Stop() error {
	if g.server != nil {
		_ = g.server.Process.Kill() // it may have ended already
		_ = g.server.Wait()         // which reports the kill
	}
	return os.RemoveAll(g.dir)
}

// NewRepo returns a new repository.
func (g *Gitea) NewRepo(t testing.TB, options Options) *Repo {
	t.Helper()
	server := &url.URL{Scheme: "http", Host: g.address}
	api := g.client(t, g.token)
	name := fmt.Sprint("cluster-", g.repos.Add(1))
	_, _, err := api.CreateRepo(gitea.CreateRepoOption{Name: name, Private: true, DefaultBranch: "main"})
	require.NoError(t, err)
	_, err = api.AddCollaborator(giteaUser, name, giteaBot,
		gitea.AddCollaboratorOption{Permission: new(gitea.AccessModeWrite)})
	require.NoError(t, err)

	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	r := &Repo{
		Person: giteaPerson{t, g, api, name}, Proxy: newProxy(t, options, proxy),
		Provider: v1alpha1.ProviderGitea, Token: g.botToken, ReadToken: g.readToken, t: t, path: giteaUser + "/" + name,
	}
	r.start(fmt.Sprintf("http://%s:%s@%s/%s.git", giteaUser, g.token, g.address, r.path), options)
	return r
}

func (g *Gitea) client(t testing.TB, token string) *gitea.Client {
	t.Helper()
	api, err := gitea.NewClient("http://"+g.address, gitea.SetToken(token))
	require.NoError(t, err)
	return api
}

// AddOpenPGPKey adds an armoured public key to the bot's account.
func (g *Gitea) AddOpenPGPKey(t testing.TB, key string) {
	t.Helper()
	_, _, err := g.client(t, g.botOwnToken).CreateGPGKey(gitea.CreateGPGKeyOption{ArmoredKey: key})
	require.NoError(t, err)
}

// Verification returns what Gitea shows beside the latest commit of a branch.
func (g *Gitea) Verification(t testing.TB, repo *Repo, branch string) *gitea.PayloadCommitVerification {
	t.Helper()
	found, _, err := g.client(t, g.token).GetRepoBranch(giteaUser, filepath.Base(repo.path), branch)
	require.NoError(t, err)
	return found.Commit.Verification
}
