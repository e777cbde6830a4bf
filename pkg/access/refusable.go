package access

import (
	"iter"
	"slices"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// everydayWrites holds the groups and resources whose writes are no sign of an operator: reviews are
// not stored, and every controller writes Events and leases.
var everydayWrites = []string{
	"authentication.k8s.io", "authorization.k8s.io", "authorization.openshift.io", "events.k8s.io", "events", "leases",
}

// CouldBeRefused reports whether the admission plugin could ever refuse the account: a binding of
// its own lets it write stored objects, and it lacks */finalizers, or delete on something it updates.
func (x *Index) CouldBeRefused(account Account) bool {
	finalizesAll := x.Allows(account, Finalize(v1alpha1.GroupResource{Group: "*", Resource: "*"}, ""))
	for namespace, roles := range x.ownBoundRoles(account) {
		for _, r := range roles {
			for resource := range r.writable() {
				if !finalizesAll ||
					(x.Allows(account, Change(resource, namespace)) && !x.Allows(account, Delete(resource, namespace, ""))) {
					return true
				}
			}
		}
	}
	return false
}

// ownBoundRoles returns the roles of the account's own bindings, by the namespace of the binding.
func (x *Index) ownBoundRoles(account Account) map[string][]role {
	x.mu.RLock()
	defer x.mu.RUnlock()
	found := map[string][]role{}
	for _, subject := range ownSubjects(account) {
		for namespace, bindings := range x.bound[subject] {
			for _, b := range bindings {
				found[namespace] = append(found[namespace], x.roles[b.role])
			}
		}
	}
	return found
}

// writable yields the resources that the role lets one write, but for subresources and everydayWrites.
func (r role) writable() iter.Seq[v1alpha1.GroupResource] {
	return func(yield func(v1alpha1.GroupResource) bool) {
		for _, rule := range r.rules {
			if !slices.ContainsFunc(writeVerbs, func(verb string) bool { return lists(rule.Verbs, verb) }) {
				continue
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					everyday := slices.Contains(everydayWrites, group) || slices.Contains(everydayWrites, resource)
					if !everyday && !strings.Contains(resource, "/") && !yield(v1alpha1.GroupResource{Group: group, Resource: resource}) {
						return
					}
				}
			}
		}
	}
}
