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
	// hangMemory is how long the lookups of a kind fail at once after one has timed out.
	hangMemory = 30 * time.Second
)

// Lookup reads an object's metadata through its status subresource, the only way in that the
// controller has. It returns nil for a kind without one.
func (l *Live) Lookup(ctx context.Context, kind kinds.Kind, namespace, name string) (*metav1.ObjectMeta, error) {
	if !kind.HasStatus {
		return nil, nil
	}
	timedOut := func() error {
		return fmt.Errorf("the API server gave no answer about %s within %v", kind.GroupResource, lookupTimeout)
	}
	if _, hangs := l.hanging.Get(kind.GroupResource); hangs {
		return nil, timedOut()
	}
	request, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	object, err := l.metadata.Resource(kind.GroupVersionResource()).Namespace(namespace).Get(request, name, metav1.GetOptions{}, "status")
	switch {
	case err == nil:
		return &object.ObjectMeta, nil
	case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err), apierrors.IsBadRequest(err):
		return nil, nil
	case request.Err() != nil && ctx.Err() == nil:
		l.hanging.Set(kind.GroupResource, nil, hangMemory)
		return nil, timedOut()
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
