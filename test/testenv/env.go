// Package testenv runs ownerfix as it ships against a real kube-apiserver and etcd, with the
// admission plugin on. The demo, the integration tests and the benchmarks share it.
//
// There is no kube-controller-manager, so nothing collects garbage, and a stand-in serves pod logs.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Controller is the account that config/default installs.
var Controller = access.Account{Namespace: "ownerfix-system", Name: "ownerfix-controller"}

// Patience bounds every wait. It is for a loaded machine, and says nothing about speed.
const Patience = 2 * time.Minute

// Env is a running control plane.
type Env struct {
	// Config, Client and Kubeconfig are a cluster-admin's.
	Config     *rest.Config
	Client     client.WithWatch
	Kubeconfig string
	// Dir is removed by Stop.
	Dir          string
	Kubelet      *Kubelet
	ControlPlane *envtest.ControlPlane

	environment *envtest.Environment
	mu          sync.Mutex
	managers    []*Manager
	stops       []func() error
}

// Options vary an Env. The zero value installs config/default and the example kinds.
type Options struct {
	// Install is the kustomization to apply, relative to the project's root; "-" is none.
	Install string
	// CRDs are installed besides the example kinds.
	CRDs []*apiextensionsv1.CustomResourceDefinition
	// Configure may change the API server's arguments.
	Configure func(*envtest.Arguments)
}

// Root returns the project's root directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Scheme returns a scheme with the built-in kinds, CRDs and ownerfix's own.
func Scheme() *kruntime.Scheme {
	scheme := kruntime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme),
		v1alpha1.AddToScheme(scheme)))
	return scheme
}

// Tool installs a program with hack/install, if it is missing, and returns its directory.
func Tool(ctx context.Context, args ...string) (string, error) {
	install := exec.CommandContext(ctx, filepath.Join(Root(), "hack", "install"), args...)
	install.Stderr = os.Stderr
	dir, err := install.Output()
	if err != nil {
		return "", fmt.Errorf("installing %v: %w", args, err)
	}
	return filepath.Clean(string(dir[:len(dir)-1])), nil
}

// Start starts a control plane. StartManager then starts a manager on it.
func Start(ctx context.Context, options Options) (_ *Env, err error) {
	log.SetLogger(logr.Discard())
	assets, err := Tool(ctx, "control-plane")
	if err != nil {
		return nil, err
	}
	e := &Env{environment: &envtest.Environment{
		BinaryAssetsDirectory: assets, UseExistingCluster: new(false),
		CRDs:                     append(ExampleCRDs(), options.CRDs...),
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: Patience},
		ControlPlaneStartTimeout: Patience, ControlPlaneStopTimeout: Patience,
	}}
	e.ControlPlane = &e.environment.ControlPlane
	arguments := e.ControlPlane.GetAPIServer().Configure().
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("kubelet-preferred-address-types", "InternalIP").
		Set("shutdown-watch-termination-grace-period", "1s").
		Set("shutdown-send-retry-after", "true")
	if options.Configure != nil {
		options.Configure(arguments)
	}
	if e.Dir, err = os.MkdirTemp("", "ownerfix-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, e.Stop())
		}
	}()
	// In a directory of ours, the API server's keys outlast a restart.
	e.ControlPlane.APIServer.CertDir = e.Dir
	if e.Config, err = e.environment.Start(); err != nil {
		return nil, fmt.Errorf("starting the control plane from %s: %w", assets, err)
	}
	e.Config.QPS = -1
	if e.Client, err = client.NewWithWatch(e.Config, client.Options{Scheme: Scheme()}); err != nil {
		return nil, err
	}
	e.Kubeconfig = filepath.Join(e.Dir, "admin.kubeconfig")
	if err := os.WriteFile(e.Kubeconfig, e.environment.KubeConfig, 0o600); err != nil {
		return nil, err
	}
	e.Kubelet = newKubelet()
	if err := e.AddNode(ctx, Node); err != nil {
		return nil, err
	}
	return e, e.install(ctx, options.Install)
}

func (e *Env) install(ctx context.Context, kustomization string) error {
	switch kustomization {
	case "-":
		return nil
	case "":
		kustomization = "config/default"
	}
	if _, err := e.Kubectl(ctx, "apply", "--server-side", "-k", filepath.Join(Root(), kustomization)); err != nil {
		return err
	}
	return Await(ctx, "ownerfix's kinds to be served", func(ctx context.Context) error {
		return errors.Join(e.Client.List(ctx, &v1alpha1.DenialList{}), e.Client.List(ctx, &v1alpha1.RemediationList{}),
			e.Client.List(ctx, &v1alpha1.RemediationPolicyList{}))
	})
}

// Stop ends the control plane, and any manager that still runs.
func (e *Env) Stop() error {
	for _, manager := range e.managers {
		manager.Kill()
	}
	if e.Kubelet != nil {
		e.Kubelet.close()
	}
	errs := []error{e.environment.Stop(), os.RemoveAll(e.Dir)}
	for _, stop := range e.stops {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}

// OnStop has Stop end something else as well.
func (e *Env) OnStop(stop func() error) { e.stops = append(e.stops, stop) }

// Kubectl runs kubectl as the admin, and returns what it printed.
func (e *Env) Kubectl(ctx context.Context, args ...string) (string, error) {
	args = append([]string{"--kubeconfig", e.Kubeconfig, "--cache-dir", filepath.Join(e.Dir, "kubectl")}, args...)
	output, err := exec.CommandContext(ctx, e.ControlPlane.KubectlPath, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w: %s", args[4:], err, output)
	}
	return string(output), err
}

// KubeconfigFor writes a kubeconfig with a real token of the account, and returns its path.
func (e *Env) KubeconfigFor(ctx context.Context, account access.Account) (string, error) {
	token, err := e.Token(ctx, account)
	if err != nil {
		return "", err
	}
	path := filepath.Join(e.Dir, account.Namespace+"."+account.Name+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			"test": {Server: e.Config.Host, CertificateAuthorityData: e.Config.CAData},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Contexts: map[string]*clientcmdapi.Context{
			"test": {Cluster: "test", AuthInfo: "test", Namespace: account.Namespace},
		},
		CurrentContext: "test",
	}, path)
}

// Token returns a bearer token of the account.
func (e *Env) Token(ctx context.Context, account access.Account) (string, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(6 * 3600))},
	}
	subject := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
	err := e.Client.SubResource("token").Create(ctx, subject, request)
	return request.Status.Token, err
}

// ClientFor returns a client that impersonates a user.
func (e *Env) ClientFor(username string) (client.Client, error) {
	config := rest.CopyConfig(e.Config)
	config.Impersonate.UserName = username
	return client.New(config, client.Options{Scheme: e.Client.Scheme(), Mapper: e.Client.RESTMapper()})
}

// Await calls check until it succeeds, and otherwise returns its last error.
func Await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	if wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, Patience, true, func(context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	}) != nil {
		return fmt.Errorf("waiting for %s: %w", what, last)
	}
	return nil
}
