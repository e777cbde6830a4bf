package openshift

import (
	"cmp"
	"slices"

	authorizationv1 "github.com/openshift/api/authorization/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// Restrictions returns the names of the RoleBindingRestrictions that keep the account out of new
// bindings in the namespace. It returns none if any one of them admits the account.
func (p *Platform) Restrictions(namespace string, account access.Account) []string {
	var names []string
	for _, restriction := range within[*authorizationv1.RoleBindingRestriction](&p.restrictions, namespace) {
		if admits(restriction, account) {
			return nil
		}
		names = append(names, restriction.Name)
	}
	slices.Sort(names)
	return names
}

// admits follows OpenShift's admission plugin, for which a restriction on users or groups matches no
// ServiceAccount.
func admits(restriction *authorizationv1.RoleBindingRestriction, account access.Account) bool {
	allowed := restriction.Spec.ServiceAccountRestriction
	return allowed != nil && (slices.Contains(allowed.Namespaces, account.Namespace) ||
		slices.ContainsFunc(allowed.ServiceAccounts, func(ref authorizationv1.ServiceAccountReference) bool {
			return ref.Name == account.Name && cmp.Or(ref.Namespace, restriction.Namespace) == account.Namespace
		}))
}
