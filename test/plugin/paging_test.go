package plugin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// checkListsArePaged runs the commands that list through a proxy, with more Remediations than one page holds.
func checkListsArePaged(t *testing.T, env *testenv.Env) {
	const overOnePage = 101
	var last string
	for i := range overOnePage {
		last = fmt.Sprintf("zz-paged-%03d", i)
		require.NoError(t, env.Client.Create(t.Context(), &v1alpha1.Remediation{
			ObjectMeta: metav1.ObjectMeta{Name: last, Labels: map[string]string{"paged": "true"}},
			Spec: v1alpha1.RemediationSpec{
				ServiceAccount: access.Account{Namespace: "paged", Name: last},
				Permission:     grant.Finalizers(v1alpha1.GroupResource{Resource: "nodes"}),
			},
		}))
	}
	defer func() {
		_, err := env.Kubectl(t.Context(), "delete", "--raw", "/apis/ownerfix.io/v1alpha1/remediations?labelSelector=paged")
		assert.NoError(t, err)
	}()

	server, err := url.Parse(env.Config.Host)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.Transport, err = rest.TransportFor(env.Config)
	require.NoError(t, err)
	parser := request.RequestInfoFactory{
		APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
	}
	var mu sync.Mutex
	listed := sets.New[string]()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, err := parser.NewRequestInfo(r); assert.NoError(t, err) && info.Verb == "list" {
			assert.NotEmpty(t, r.URL.Query().Get("limit"), "%s has no limit", r.URL)
			mu.Lock()
			listed.Insert(info.Resource)
			mu.Unlock()
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()

	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"proxy": {Server: proxy.URL}},
		Contexts: map[string]*clientcmdapi.Context{"proxy": {Cluster: "proxy"}}, CurrentContext: "proxy",
	}, kubeconfig))
	run := func(args ...string) string {
		plugin := exec.CommandContext(t.Context(), filepath.Join(binDir, "kubectl-ownerfix"), args...)
		plugin.Env = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig}
		output, _ := plugin.CombinedOutput() // the exit code depends on what other scripts have left in the cluster
		return string(output)
	}
	run("explain")
	run("scan")
	run("status")
	run("uninstall", "--dry-run")
	assert.Contains(t, run("explain", "remediation/"+last), "paged/"+last)
	assert.Contains(t, run("__complete", "approve", ""), last)
	mu.Lock()
	defer mu.Unlock()
	assert.Subset(t, sets.List(listed), []string{"events", "pods", "rolebindings", "widgets", "denials", "deployments"})
}
