package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/pager"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

// Client reads a cluster with the caller's credentials, and is the Store of its snapshot. A caller
// who may not list across namespaces gets the one that they work in.
type Client struct {
	kubernetes.Interface
	// Home is the namespace to fall back on.
	Home string
	// Warn hears of what the caller may not see. It is called concurrently.
	Warn func(string)

	dynamic  dynamic.Interface
	metadata metadata.Interface
	mu       sync.Mutex
	lists    map[listKey]func() (listing, error)
}

type listKey struct {
	resource  schema.GroupVersionResource
	namespace string
}

type listing struct {
	objects  []metav1.ObjectMeta
	complete bool
}

// NewClient makes no request.
func NewClient(config *rest.Config, home string, warn func(string)) (*Client, error) {
	c := &Client{Home: home, Warn: warn, lists: map[listKey]func() (listing, error){}}
	var err error
	if c.Interface, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfig(config)
	return c, err
}

// Snapshot reads the cluster's kinds, RBAC, namespaces and pods, and what ownerfix has stored there.
func (c *Client) Snapshot(ctx context.Context) (*Snapshot, error) {
	catalog, err := kinds.Discover(c.Discovery(), func(name string) bool {
		return !kinds.IsBuiltInGroup(schema.ParseGroupResource(name).Group)
	})
	if err != nil {
		return nil, err
	}
	b, wholeRBAC := &Builder{}, true
	add := func(u *unstructured.Unstructured) error { return b.addDetails(u, Place{}) }
	var hidden []string
	for _, resource := range []schema.GroupVersionResource{
		rbacv1.SchemeGroupVersion.WithResource("clusterroles"),
		rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"),
		rbacv1.SchemeGroupVersion.WithResource("roles"), rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
		corev1.SchemeGroupVersion.WithResource("namespaces"), corev1.SchemeGroupVersion.WithResource("pods"),
	} {
		complete, err := c.Each(ctx, resource, add)
		if err != nil {
			return nil, err
		}
		if !complete {
			hidden = append(hidden, resource.Resource)
			wholeRBAC = wholeRBAC && resource.Group != rbacv1.GroupName
		}
	}
	if len(hidden) > 0 {
		c.Warn(fmt.Sprintf("you may not list all %s, so the answer may be partial", strings.Join(hidden, ", ")))
	}
	for _, resource := range []string{"remediations", "denials"} {
		record := v1alpha1.GroupResource{Group: v1alpha1.GroupVersion.Group, Resource: resource}
		if _, installed := catalog.ByResource(record); !installed {
			continue
		}
		complete, err := c.Each(ctx, v1alpha1.GroupVersion.WithResource(resource), add)
		if err != nil {
			return nil, err
		}
		b.recordsHidden = b.recordsHidden || !complete
	}
	b.AddNamespace(c.Home)
	s := b.build()
	s.podsHidden = slices.Contains(hidden, "pods")
	s.catalog, s.Store, s.Live, s.WholeRBAC = catalog, c, true, wholeRBAC
	return s, nil
}

// Each visits the objects of a resource that the caller may list, a page at a time, and reports
// whether those were all.
func (c *Client) Each(
	ctx context.Context, resource schema.GroupVersionResource, visit func(*unstructured.Unstructured) error,
) (bool, error) {
	complete, err := c.Everywhere(func(namespace string) error {
		// OLM copies an operator's ClusterServiceVersion into every namespace.
		originals := metav1.ListOptions{LabelSelector: "!" + olmCopyLabel}
		return paged(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
		}).EachListItemWithAlloc(ctx, originals, func(item runtime.Object) error {
			object, _ := item.(*unstructured.Unstructured)
			return visit(object)
		})
	})
	if err != nil {
		return false, fmt.Errorf("listing %s: %w", resource.GroupResource(), err)
	}
	return complete, nil
}

// pageSize keeps a page of real pods, at some 30 KiB each once decoded, to a few MiB.
const pageSize = 100

// paged holds one page at a time, besides the one that is being fetched.
func paged(list pager.ListPageFunc) *pager.ListPager {
	return &pager.ListPager{PageFn: list, PageSize: pageSize}
}

// KindNamed finds a kind by a name as oc takes it: singular, plural or short, and with or without its group.
func (c *Client) KindNamed(catalog *kinds.Catalog, name string) (kinds.Kind, error) {
	discovery := memory.NewMemCacheClient(c.Discovery())
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(discovery), discovery, c.Warn)
	resource, err := mapper.ResourceFor(schema.ParseGroupResource(strings.ToLower(name)).WithVersion(""))
	if err != nil && !meta.IsNoMatchError(err) {
		return kinds.Kind{}, err
	}
	kind, known := catalog.ByResource(v1alpha1.GroupResource(resource.GroupResource()))
	if !known {
		return kind, fmt.Errorf("the cluster has no kind %q", name)
	}
	return kind, nil
}

// Get returns an object's metadata.
func (c *Client) Get(ctx context.Context, kind kinds.Kind, namespace, name string) (*metav1.PartialObjectMetadata, error) {
	objects := c.metadata.Resource(kind.GroupVersionResource()).Namespace(kind.Scope(namespace))
	return objects.Get(ctx, name, metav1.GetOptions{})
}

// Everywhere calls list for all namespaces or, if that is forbidden, for Home. It reports whether
// the first was allowed.
func (c *Client) Everywhere(list func(namespace string) error) (bool, error) {
	if err := list(metav1.NamespaceAll); !apierrors.IsForbidden(err) {
		return true, err
	}
	if err := list(c.Home); !isHidden(err) {
		return false, err
	}
	return false, nil
}

func isHidden(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err)
}

// List implements Store. It asks once for each kind and namespace, and for metadata only.
func (c *Client) List(ctx context.Context, kind kinds.Kind, namespace string) ([]metav1.ObjectMeta, bool, error) {
	key := listKey{kind.GroupVersionResource(), namespace}
	c.mu.Lock()
	if c.lists[key] == nil {
		c.lists[key] = sync.OnceValues(func() (listing, error) { return c.list(ctx, key) })
	}
	list := c.lists[key]
	c.mu.Unlock()
	found, err := list()
	return found.objects, found.complete, err
}

// list fails only when cancelled: one kind's broken server or webhook must not cost the whole answer.
func (c *Client) list(ctx context.Context, key listKey) (listing, error) {
	var found listing
	err := paged(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.metadata.Resource(key.resource).Namespace(key.namespace).List(ctx, options)
	}).EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, _ := item.(*metav1.PartialObjectMetadata)
		found.objects = append(found.objects, metav1.ObjectMeta{
			Namespace: object.Namespace, Name: object.Name, OwnerReferences: object.OwnerReferences,
		})
		return nil
	})
	if found.complete = err == nil; err != nil && !isHidden(err) && ctx.Err() == nil {
		c.Warn(fmt.Sprintf("cannot list %s: %v", key.resource.GroupResource(), err))
	}
	return found, ctx.Err()
}

// StatefulSet implements Store.
func (c *Client) StatefulSet(ctx context.Context, namespace, name string) (*appsv1.StatefulSet, error) {
	set, err := c.AppsV1().StatefulSets(namespace).Get(ctx, name, metav1.GetOptions{})
	if isHidden(err) {
		return nil, nil
	}
	return set, err
}
