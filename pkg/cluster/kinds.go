package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ownerfix/ownerfix/pkg/kinds"
)

const (
	// rediscoverEvery catches the aggregated APIs, which have no CRD to watch.
	rediscoverEvery = 5 * time.Minute
	// rediscoverAfterChange is when discovery runs a second time after a CRD changes, as the first may be too early.
	rediscoverAfterChange = 2 * time.Second
	// While discovery fails, for one group or for all, the pause doubles from the first to the longest.
	firstRetry, longestRetry = 2 * time.Second, time.Minute
	// rediscoverGap lets a batch of CRD changes share one discovery.
	rediscoverGap = 200 * time.Millisecond
)

// Kinds returns the kinds that the cluster serves.
func (l *Live) Kinds() *kinds.Catalog { return l.catalog.Load() }

// OnKindsChange has listener called when the served kinds change.
func (l *Live) OnKindsChange(listener func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kindsListeners = append(l.kindsListeners, listener)
}

func crdMetadata() *metav1.PartialObjectMetadata {
	return metadataOf("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

func (l *Live) noteKindsChanged(client.Object) {
	select {
	case l.kindsChanged <- struct{}{}:
	default:
	}
}

func (l *Live) keepKindsCurrent(ctx context.Context) {
	next, retry := rediscoverEvery, firstRetry
	for {
		if l.discover(ctx) {
			retry = firstRetry
		} else {
			next, retry = min(next, retry), min(2*retry, longestRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(next):
			next = rediscoverEvery
		case <-l.kindsChanged:
			time.Sleep(rediscoverGap)
			next = rediscoverAfterChange
		}
	}
}

// discover updates the catalog, and reports whether every group answered.
func (l *Live) discover(ctx context.Context) bool {
	catalog, err := kinds.Discover(l.Clientset.Discovery(), func(name string) bool {
		return l.cache.Get(ctx, client.ObjectKey{Name: name}, crdMetadata()) == nil
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot discover the cluster's kinds")
		return false
	}
	switch previous := l.catalog.Swap(catalog); {
	case previous == nil:
		close(l.ready)
	case !previous.Equal(catalog):
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, listener := range l.kindsListeners {
			listener()
		}
	}
	return catalog.Complete()
}
