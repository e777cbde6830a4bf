package openshift

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/cluster"
)

// firstListWithin is how long a kind that cannot be listed may hold up the others, and so all grants.
const firstListWithin = 30 * time.Second

// watched caches a kind that a cluster may lack, gain or lose. The manager's cache cannot: it refuses
// to start without a kind that it was asked to watch.
type watched struct {
	resource v1alpha1.GroupResource
	source   toolscache.ListerWatcher
	example  runtime.Object

	// running is nil while the kind is not served.
	running atomic.Pointer[informer]
}

type informer struct {
	toolscache.SharedIndexInformer
	stop context.CancelFunc
}

// follow starts or stops the watch. changed is called with the namespace of each object that changes.
func (w *watched) follow(ctx context.Context, served bool, changed func(namespace string)) error {
	current := w.running.Load()
	if served == (current != nil) {
		return nil
	}
	notify := func(object any) {
		if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
			changed(name.Namespace)
		}
	}
	if !served {
		current.stop()
		w.running.Store(nil)
		for _, object := range current.GetStore().List() {
			notify(object)
		}
		return nil
	}

	byNamespace := toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}
	started := &informer{SharedIndexInformer: cluster.NewInformer(w.source, w.example, 0, byNamespace)}
	_, err := started.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: notify, UpdateFunc: func(_, object any) { notify(object) }, DeleteFunc: notify,
	})
	if err != nil {
		return fmt.Errorf("watching %s: %w", w.resource, err)
	}
	ctx, started.stop = context.WithCancel(ctx)
	w.running.Store(started)
	go started.RunWithContext(ctx)

	firstList, cancel := context.WithTimeout(ctx, firstListWithin)
	defer cancel()
	if !toolscache.WaitForCacheSync(firstList.Done(), started.HasSynced) && ctx.Err() == nil {
		log.FromContext(ctx).Info("Going on without a kind until it can be listed", "resource", w.resource.String())
	}
	return nil
}

// named returns a cluster-scoped object. The caller must not change it.
func named[T runtime.Object](w *watched, name string) (object T, found bool) {
	if current := w.running.Load(); current != nil {
		cached, _, _ := current.GetStore().GetByKey(name) // an informer's store cannot fail
		object, found = cached.(T)
	}
	return object, found
}

// within returns the objects in a namespace. The caller must not change them.
func within[T runtime.Object](w *watched, namespace string) (objects []T) {
	current := w.running.Load()
	if current == nil {
		return nil
	}
	cached, _ := current.GetIndexer().ByIndex(toolscache.NamespaceIndex, namespace) // fails only for an unknown index
	for _, item := range cached {
		if object, ok := item.(T); ok {
			objects = append(objects, object)
		}
	}
	return objects
}
