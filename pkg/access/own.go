package access

import (
	"k8s.io/apimachinery/pkg/types"
)

// OwnRoles returns the roles that are bound to the account and to nobody else, ownerfix's grants
// aside, each with the namespaces of its bindings. A ClusterRole or ClusterRoleBinding has none.
func (x *Index) OwnRoles(account Account) map[types.NamespacedName][]string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	self := UserSubject(account.Username())
	own := map[types.NamespacedName][]string{}
	for _, b := range x.bound[self] {
		if _, exists := x.roles[b.role]; exists && !isGrant(b.role) {
			own[b.role] = append(own[b.role], b.namespace)
		}
	}
	for _, b := range x.bindings {
		for _, subject := range b.subjects {
			if subject != self {
				delete(own, b.role)
			}
		}
	}
	return own
}
