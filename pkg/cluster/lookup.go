package cluster

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/kinds"
)

const (
	// lookupTimeout is far below the half minute for which the API server waits on a conversion webhook.
	lookupTimeout = 3 * time.Second
	// skipAfterTimeout is how long the lookups of a kind fail at once after one has timed out.
	skipAfterTimeout = 30 * time.Second
)

// Lookup reads an object's metadata through its status subresource, since the controller may get no object
// directly. It returns nil for an absent object, and for a kind without that subresource.
func (l *Live) Lookup(ctx context.Context, kind kinds.Kind, namespace, name string) (*metav1.ObjectMeta, error) {
	if !kind.HasStatus {
		return nil, nil
	}
	noAnswer := func() error {
		return fmt.Errorf("the API server gave no answer about %s within %v", kind.GroupResource, lookupTimeout)
	}
	if _, lately := l.timedOut.Get(kind.GroupResource); lately {
		return nil, noAnswer()
	}
	request, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	objects := l.metadata.Resource(kind.GroupVersionResource()).Namespace(namespace)
	object, err := objects.Get(request, name, metav1.GetOptions{}, "status")
	switch {
	case err == nil:
		return &object.ObjectMeta, nil
	case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err), apierrors.IsBadRequest(err):
		return nil, nil
	case request.Err() != nil && ctx.Err() == nil:
		l.timedOut.Set(kind.GroupResource, nil, skipAfterTimeout)
		return nil, noAnswer()
	default:
		return nil, fmt.Errorf("looking up %s %q: %w", kind.GroupResource, name, err)
	}
}

// StatefulSet returns nil when there is none.
func (l *Live) StatefulSet(ctx context.Context, namespace, name string) (*appsv1.StatefulSet, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	set := &appsv1.StatefulSet{}
	err := l.Clientset.AppsV1().RESTClient().Get().
		Namespace(namespace).Resource("statefulsets").Name(name).SubResource("status").Do(ctx).Into(set)
	switch {
	case err == nil:
		return set, nil
	case apierrors.IsNotFound(err):
		return nil, nil
	default:
		return nil, fmt.Errorf("looking up StatefulSet %q: %w", name, err)
	}
}
