// Package openshift follows the OpenShift settings that concern ownerfix. Each is read only while the
// cluster serves its kind, so on plain Kubernetes all of them are absent.
package openshift

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	authorizationv1 "github.com/openshift/api/authorization/v1"
	configv1 "github.com/openshift/api/config/v1"
	authorizationclient "github.com/openshift/client-go/authorization/clientset/versioned/typed/authorization/v1"
	configclient "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/cluster"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// Platform is the view of those settings, kept current on every replica. Until Wait has returned, it
// answers as on plain Kubernetes.
type Platform struct {
	versions, infrastructures, apiServers, proxies, restrictions, operatorGroups watched

	live  *cluster.Live
	ready chan struct{}

	mu        sync.Mutex
	listeners []func(namespace string)
}

// New returns a Platform that reads nothing until it is added to a manager, whose servers can
// therefore be given its TLS options.
func New(config *rest.Config) (*Platform, error) {
	configs, configErr := configclient.NewForConfig(config)
	authorizations, authorizationErr := authorizationclient.NewForConfig(config)
	metadataOnly, metadataErr := metadata.NewForConfig(config)
	if err := errors.Join(configErr, authorizationErr, metadataErr); err != nil {
		return nil, err
	}
	p := &Platform{ready: make(chan struct{})}
	p.versions.setTyped(configs.RESTClient(), "clusterversions", &configv1.ClusterVersion{})
	p.infrastructures.setTyped(configs.RESTClient(), "infrastructures", &configv1.Infrastructure{})
	p.apiServers.setTyped(configs.RESTClient(), "apiservers", &configv1.APIServer{})
	p.proxies.setTyped(configs.RESTClient(), "proxies", &configv1.Proxy{})
	p.restrictions.setTyped(authorizations.RESTClient(), "rolebindingrestrictions",
		&authorizationv1.RoleBindingRestriction{})

	groups := schema.GroupVersionResource{Group: "operators.coreos.com", Version: "v1", Resource: "operatorgroups"}
	p.operatorGroups = watched{
		resource: v1alpha1.GroupResource(groups.GroupResource()),
		example:  &metav1.PartialObjectMetadata{},
		source: &toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return metadataOnly.Resource(groups).List(ctx, options)
			},
			WatchFuncWithContext: metadataOnly.Resource(groups).Watch,
		},
	}
	return p, nil
}

func (w *watched) setTyped(c rest.Interface, resource string, example runtime.Object) {
	w.resource, w.example = v1alpha1.GroupResource{Group: c.APIVersion().Group, Resource: resource}, example
	w.source = toolscache.NewListWatchFromClient(c, resource, metav1.NamespaceAll, fields.Everything())
}

// AddTo has the manager run the Platform.
func (p *Platform) AddTo(mgr manager.Manager, live *cluster.Live) error {
	p.live = live
	return errors.Join(mgr.Add(p), mgr.AddReadyzCheck("openshift", func(*http.Request) error {
		select {
		case <-p.ready:
			return nil
		default:
			return errors.New("still reading OpenShift's settings")
		}
	}))
}

// Start implements manager.Runnable.
func (p *Platform) Start(ctx context.Context) error {
	kindsChanged := make(chan struct{}, 1)
	p.live.OnKindsChange(func() {
		select {
		case kindsChanged <- struct{}{}:
		default:
		}
	})
	all := []*watched{&p.versions, &p.infrastructures, &p.apiServers, &p.proxies, &p.restrictions, &p.operatorGroups}
	markReady := sync.OnceFunc(func() { close(p.ready) })
	for p.live.Wait(ctx) == nil && ctx.Err() == nil {
		for _, w := range all {
			_, served := p.live.Kinds().ByResource(w.resource)
			if err := w.follow(ctx, served, p.notify); err != nil {
				return err
			}
		}
		markReady()
		select {
		case <-ctx.Done():
		case <-kindsChanged:
		}
	}
	return nil
}

// NeedLeaderElection implements manager.LeaderElectionRunnable.
func (*Platform) NeedLeaderElection() bool { return false }

// Wait returns once the view is ready, and cluster.Live's with it.
func (p *Platform) Wait(ctx context.Context) error {
	select {
	case <-p.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// OnChange has listener called with the namespace of each setting that changes, or "" for one of the
// whole cluster.
func (p *Platform) OnChange(listener func(namespace string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listeners = append(p.listeners, listener)
}

func (p *Platform) notify(namespace string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, listener := range p.listeners {
		listener(namespace)
	}
}

// Identity says which cluster this is. On plain Kubernetes it is the zero value.
func (p *Platform) Identity() (identity v1alpha1.ClusterIdentity) {
	if infrastructure, found := named[*configv1.Infrastructure](&p.infrastructures, "cluster"); found {
		identity.Name = infrastructure.Status.InfrastructureName
	}
	if version, found := named[*configv1.ClusterVersion](&p.versions, "version"); found {
		identity.ID, identity.Version = string(version.Spec.ClusterID), version.Status.Desired.Version
		// The history is newest first. During an upgrade the desired version is not yet true.
		history := version.Status.History
		isCompleted := func(update configv1.UpdateHistory) bool { return update.State == configv1.CompletedUpdate }
		if i := slices.IndexFunc(history, isCompleted); i >= 0 {
			identity.Version = history[i].Version
		}
	}
	return identity
}

// OwnsNamespace reports whether the namespace holds the platform's own accounts.
func (p *Platform) OwnsNamespace(name string) bool {
	hasOperatorGroup := len(within[*metav1.PartialObjectMetadata](&p.operatorGroups, name)) > 0
	return grant.IsPlatformNamespace(p.live.Namespace(name), hasOperatorGroup)
}
