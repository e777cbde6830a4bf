package access

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// GrantPrefix starts the name of every role and binding that ownerfix makes in a cluster.
const GrantPrefix = "ownerfix:grant:"

// Index holds a cluster's RBAC, arranged by subject. It is safe for concurrent use.
type Index struct {
	mu sync.RWMutex
	// A ClusterRole or ClusterRoleBinding is keyed with no namespace.
	roles    map[types.NamespacedName]role
	bindings map[types.NamespacedName]*binding
	// bound holds each subject's bindings in order of their namespace. Most subjects have one or two,
	// for which a map would take ten times the memory.
	bound     map[Subject][]*binding
	listeners []func([]Subject)
}

type role struct {
	rules   []rbacv1.PolicyRule
	changed time.Time
}

type binding struct {
	namespace string
	role      types.NamespacedName
	subjects  []Subject
	changed   time.Time
	isGrant   bool
}

// NewIndex returns an index that allows nothing.
func NewIndex() *Index {
	return &Index{
		roles:    map[types.NamespacedName]role{},
		bindings: map[types.NamespacedName]*binding{},
		bound:    map[Subject][]*binding{},
	}
}

// OnChange has listener called with the subjects that a change touches. ownerfix's own grants are
// left out: they have a watch of their own.
func (x *Index) OnChange(listener func([]Subject)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.listeners = append(x.listeners, listener)
}

// Set adds or replaces a role or binding of either scope. It ignores other objects.
func (x *Index) Set(object metav1.Object) { x.update(object, true) }

// Remove undoes Set.
func (x *Index) Remove(object metav1.Object) { x.update(object, false) }

func (x *Index) update(object metav1.Object, present bool) {
	key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
	changed := LastChange(object)
	var touched []Subject

	x.mu.Lock()
	switch o := object.(type) {
	case *rbacv1.Role:
		touched = x.updateRole(key, role{o.Rules, changed}, present)
	case *rbacv1.ClusterRole:
		touched = x.updateRole(types.NamespacedName{Name: o.Name}, role{o.Rules, changed}, present)
	case *rbacv1.RoleBinding:
		touched = x.updateBinding(key, newBinding(key, o.RoleRef, o.Subjects, changed), present)
	case *rbacv1.ClusterRoleBinding:
		key.Namespace = ""
		touched = x.updateBinding(key, newBinding(key, o.RoleRef, o.Subjects, changed), present)
	}
	listeners := x.listeners
	x.mu.Unlock()

	if len(touched) > 0 && !isGrant(key) {
		for _, listener := range listeners {
			listener(touched)
		}
	}
}

func isGrant(key types.NamespacedName) bool { return strings.HasPrefix(key.Name, GrantPrefix) }

func newBinding(key types.NamespacedName, ref rbacv1.RoleRef, subjects []rbacv1.Subject, changed time.Time) *binding {
	b := &binding{namespace: key.Namespace, changed: changed, isGrant: isGrant(key)}
	b.role.Name, b.subjects = ref.Name, subjectsOf(subjects, key.Namespace)
	if ref.Kind == "Role" {
		b.role.Namespace = key.Namespace
	}
	return b
}

func (x *Index) updateRole(key types.NamespacedName, r role, present bool) []Subject {
	if present {
		x.roles[key] = r
	} else {
		delete(x.roles, key)
	}
	if len(x.listeners) == 0 || isGrant(key) {
		return nil
	}
	var touched []Subject
	for _, b := range x.bindings {
		if b.role == key {
			touched = append(touched, b.subjects...)
		}
	}
	return touched
}

func (x *Index) updateBinding(key types.NamespacedName, b *binding, present bool) []Subject {
	var touched []Subject
	if old := x.bindings[key]; old != nil {
		delete(x.bindings, key)
		for _, subject := range old.subjects {
			x.unbind(subject, old)
		}
		touched = append(touched, old.subjects...)
	}
	if !present {
		return touched
	}
	x.bindings[key] = b
	for _, subject := range b.subjects {
		_, end := namespaceRange(x.bound[subject], b.namespace)
		x.bound[subject] = slices.Insert(x.bound[subject], end, b)
	}
	return append(touched, b.subjects...)
}

func (x *Index) unbind(subject Subject, old *binding) {
	x.bound[subject] = slices.DeleteFunc(x.bound[subject], func(b *binding) bool { return b == old })
	if len(x.bound[subject]) == 0 {
		delete(x.bound, subject)
	}
}

// boundIn returns the subject's bindings in a namespace, or with "" its ClusterRoleBindings.
func (x *Index) boundIn(subject Subject, namespace string) []*binding {
	bindings := x.bound[subject]
	start, end := namespaceRange(bindings, namespace)
	return bindings[start:end]
}

func namespaceRange(sorted []*binding, namespace string) (start, end int) {
	return sort.Search(len(sorted), func(i int) bool { return sorted[i].namespace >= namespace }),
		sort.Search(len(sorted), func(i int) bool { return sorted[i].namespace > namespace })
}

// LastChange returns when an object was last written, as far as its metadata tells.
func LastChange(object metav1.Object) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
