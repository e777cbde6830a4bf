package snapshot

import (
	"cmp"
	"context"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

// object is all that is kept of most objects. A dump can hold half a million, so each byte counts.
type object struct {
	namespace unique.Handle[string]
	name      string
	owners    []metav1.OwnerReference
}

// listedKind is a kind whose objects a file lists, in one namespace or, for "", in all.
type listedKind struct {
	kind      schema.GroupKind
	namespace string
}

// NoteListed notes that the files hold all of a kind's objects in a namespace or, for "", everywhere.
// Of any other kind there may be more objects than the files show.
func (b *Builder) NoteListed(kind schema.GroupKind, namespace string) {
	if b.listed == nil {
		b.listed = map[listedKind]bool{}
	}
	b.listed[listedKind{kind, namespace}] = true
}

// fileStore holds the objects that files gave.
type fileStore struct {
	objects map[v1alpha1.GroupResource][]object
	sets    map[types.NamespacedName]*appsv1.StatefulSet
	// listed holds, for each kind, the namespaces in which it is complete.
	listed map[v1alpha1.GroupResource]map[string]bool
}

// store sorts the objects by the snapshot's kinds, and tells the snapshot of their namespaces.
func (b *Builder) store(s *Snapshot) *fileStore {
	store := &fileStore{
		objects: map[v1alpha1.GroupResource][]object{},
		sets:    map[types.NamespacedName]*appsv1.StatefulSet{},
		listed:  map[v1alpha1.GroupResource]map[string]bool{},
	}
	for _, gvk := range b.types {
		kind, known := Resolve(s.catalog, gvk)
		if !known {
			continue
		}
		objects := b.objects[gvk]
		for i := range objects {
			namespace := kind.Scope(cmp.Or(objects[i].namespace.Value(), b.Namespace))
			objects[i].namespace = unique.Make(namespace)
			s.noteNamespace(namespace)
		}
		store.objects[kind.GroupResource] = append(objects, store.objects[kind.GroupResource]...)
	}
	for list := range b.listed {
		if kind, known := Resolve(s.catalog, list.kind.WithVersion("")); known {
			if store.listed[kind.GroupResource] == nil {
				store.listed[kind.GroupResource] = map[string]bool{}
			}
			store.listed[kind.GroupResource][list.namespace] = true
		}
	}
	for _, set := range b.sets {
		set.Namespace = cmp.Or(set.Namespace, b.Namespace)
		store.sets[types.NamespacedName{Namespace: set.Namespace, Name: set.Name}] = set
	}
	return store
}

func (f *fileStore) List(_ context.Context, kind kinds.Kind, namespace string) ([]metav1.ObjectMeta, bool, error) {
	var found []metav1.ObjectMeta
	for _, o := range f.objects[kind.GroupResource] {
		if namespace == "" || o.namespace.Value() == namespace {
			found = append(found, metav1.ObjectMeta{
				Namespace: o.namespace.Value(), Name: o.name, OwnerReferences: o.owners,
			})
		}
	}
	listed := f.listed[kind.GroupResource]
	return found, listed[""] || listed[namespace], nil
}

func (f *fileStore) StatefulSet(_ context.Context, namespace, name string) (*appsv1.StatefulSet, error) {
	return f.sets[types.NamespacedName{Namespace: namespace, Name: name}], nil
}
