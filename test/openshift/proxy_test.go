package openshift

import (
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// forgeHost exists only behind the proxy, with a certificate that only the cluster's trusted CA vouches for.
const forgeHost = "git.invalid"

var reachedForge = make(chan struct{})

func trustedCAFile() string { return filepath.Join(env.Dir, "ca-bundle.crt") }

// startProxy serves the cluster's Proxy, which answers for the forge itself.
func startProxy(ctx context.Context) (stop func(), _ error) {
	chain, key, err := certutil.GenerateSelfSignedCertKey(forgeHost, nil, nil)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(trustedCAFile(), chain, 0o600); err != nil {
		return nil, err
	}
	reached := sync.OnceFunc(func() { close(reachedForge) })
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		connection, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer connection.Close()
		_, err = io.WriteString(connection, "HTTP/1.1 200 OK\r\n\r\n")
		tunnel := tls.Server(connection, &tls.Config{Certificates: []tls.Certificate{certificate}})
		if err == nil && r.Host == forgeHost+":443" && tunnel.HandshakeContext(ctx) == nil {
			reached()
		}
	}))
	manifest := filepath.Join(env.Dir, "proxy.yaml")
	const empty = "apiVersion: config.openshift.io/v1\nkind: Proxy\nmetadata: {name: cluster}\nspec: {}\n"
	if err = os.WriteFile(manifest, []byte(empty), 0o600); err == nil {
		_, err = env.Kubectl(ctx, "create", "-f", manifest)
	}
	if err == nil {
		_, err = env.Kubectl(ctx, "patch", "proxies.config.openshift.io", "cluster", "--subresource=status",
			"--type=merge", "-p", `{"status":{"httpsProxy":"`+proxy.URL+`"}}`)
	}
	return proxy.Close, err
}

func TestGitFollowsTheClustersProxyAndTrustedCA(t *testing.T) {
	require.NoError(t, os.WriteFile(filepath.Join(env.Dir, "token"), []byte("a-token"), 0o600))
	spec := v1alpha1.RemediationPolicySpec{
		Mode: v1alpha1.ModeApply,
		Git:  &v1alpha1.GitSpec{Provider: "Gitea", URL: "https://" + forgeHost + "/ops/cluster.git"},
	}
	require.NoError(t, testenv.SetPolicy(t.Context(), env.Client, spec))
	refuse(env.NewOperator(t, usual...))
	testenv.AwaitClosed(t, reachedForge, "a verified connection through the proxy")

	spec.Git = nil
	require.NoError(t, testenv.SetPolicy(t.Context(), env.Client, spec))
}
