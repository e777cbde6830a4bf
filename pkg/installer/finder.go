package installer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/cluster"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

// trustFor is how long an answer is kept. A workload's labels and annotations can change without a new pod.
const trustFor = 10 * time.Minute

// Finder reads an account's workload once, however many Remediations the account has.
type Finder struct {
	Live   *cluster.Live
	Client client.Client
	Clock  clock.PassiveClock

	flights singleflight.Group
	mu      sync.Mutex
	known   map[access.Account]finding
}

type finding struct {
	managedBy v1alpha1.ManagedBy
	pod       types.UID
	at        time.Time
}

// Find returns who manages the account's operator. With no pod to tell by, it returns the earlier answer.
func (f *Finder) Find(ctx context.Context, account access.Account, earlier v1alpha1.ManagedBy) (v1alpha1.ManagedBy, error) {
	answer, err, _ := f.flights.Do(account.String(), func() (any, error) {
		pod := f.firstPod(account)
		if pod == nil {
			return nil, nil
		}
		f.mu.Lock()
		found := f.known[account]
		f.mu.Unlock()
		if found.pod == pod.UID && f.Clock.Since(found.at) < trustFor {
			return found.managedBy, nil
		}
		managedBy, err := f.trace(ctx, pod)
		if err != nil {
			return nil, fmt.Errorf("finding who manages %s: %w", account, err)
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.known == nil {
			f.known = map[access.Account]finding{}
		}
		f.known[account] = finding{managedBy, pod.UID, f.Clock.Now()}
		return managedBy, nil
	})
	if managedBy, found := answer.(v1alpha1.ManagedBy); found {
		return managedBy, nil
	}
	return earlier, err
}

// OnChange has listener called with each account whose answer came from a pod that has been replaced,
// as in an upgrade. It also has the Finder forget an account whose last pod goes.
func (f *Finder) OnChange(listener func(access.Account)) error {
	return f.Live.OnPodChange(func(changed *cluster.Pod) {
		if f.isOutdated(changed.Account, func() *cluster.Pod { return f.firstPod(changed.Account) }) {
			listener(changed.Account)
		}
	})
}

// isOutdated forgets the account's answer if its pod is no longer the first, and reports whether another is.
func (f *Finder) isOutdated(account access.Account, firstPod func() *cluster.Pod) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, known := f.known[account]
	if !known {
		return false
	}
	pod := firstPod()
	if pod != nil && pod.UID == found.pod {
		return false
	}
	delete(f.known, account)
	return pod != nil
}

// firstPod returns the first by name of the account's running pods.
func (f *Finder) firstPod(account access.Account) *cluster.Pod {
	pods := slices.DeleteFunc(f.Live.Pods(account), func(pod *cluster.Pod) bool { return pod.Ended })
	if len(pods) == 0 {
		return nil
	}
	return slices.MinFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(a.Name, b.Name) })
}

// trace walks up from the pod. The topmost object's labels and annotations win, since a controller
// copies some of its own down.
func (f *Finder) trace(ctx context.Context, pod *cluster.Pod) (found v1alpha1.ManagedBy, _ error) {
	chain, err := kinds.Controllers(ctx, f.Live.Kinds(), f.Live.Lookup, pod.Namespace, pod.Name)
	for _, link := range chain {
		if link.Object == nil {
			break
		}
		workload := Workload{Group: link.Kind.Group, Kind: link.Kind.Kind, ObjectMeta: *link.Object}
		if record, ok := workload.OLM(); ok {
			return f.olmPackage(ctx, record)
		}
		found = cmp.Or(workload.Marked(), found)
	}
	// Without the permission to look, no retry would help.
	if apierrors.IsForbidden(err) {
		err = nil
	}
	return found, err
}

// olmPackage reads the record. Without it, the convention <package>.v<version> for its name has to do.
func (f *Finder) olmPackage(ctx context.Context, record OLMRecord) (v1alpha1.ManagedBy, error) {
	resource := v1alpha1.GroupResource{Group: "operators.coreos.com", Resource: "clusterserviceversions"}
	if record.Namespace == "" {
		resource = v1alpha1.GroupResource{Group: "olm.operatorframework.io", Resource: "clusterextensions"}
	}
	object := &unstructured.Unstructured{}
	if kind, served := f.Live.Kinds().ByResource(resource); served {
		object.SetGroupVersionKind(kind.GroupVersionResource().GroupVersion().WithKind(kind.Kind))
		object.SetNamespace(record.Namespace)
		object.SetName(record.Name)
		if err := f.Client.SubResource("status").Get(ctx, object, object); err != nil && !apierrors.IsNotFound(err) {
			return v1alpha1.ManagedBy{}, err
		}
	}
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(object.Object, path...)
		return value
	}
	name, version, _ := strings.Cut(record.Name, ".v")
	return Package(record.Namespace,
		cmp.Or(text("spec", "source", "catalog", "packageName"), propertiesPackage(object.GetAnnotations()), name),
		cmp.Or(text("status", "install", "bundle", "version"), text("spec", "version"), version)), nil
}
