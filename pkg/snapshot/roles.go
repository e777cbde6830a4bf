package snapshot

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// Place is where an object is written. It is zero for one that was read from a cluster.
type Place struct {
	File string
	Line int
}

// BoundRole is a list of rules that a binding gives to an account.
type BoundRole struct {
	// Place is that of the role, or of the ClusterServiceVersion that it is made from.
	Place
	// Entry counts through a ClusterServiceVersion's permissions, and then its clusterPermissions.
	Entry int
	// Namespace is where the rules hold. Empty, they hold cluster-wide.
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// Roles returns the known roles of the bindings that name the account. For an aggregated role it returns the parts.
func (s *Snapshot) Roles(account access.Account) []BoundRole {
	if summary := s.bound[account]; summary != nil {
		return summary.roles
	}
	return nil
}

// UnboundRole returns the role for which the account was made up, as in "ClusterRole manager", or "" for a real account.
func (s *Snapshot) UnboundRole(account access.Account) string { return s.unboundRoles[account] }

var (
	// rolesForPeople are the names, and labelsForPeople the labels, of the roles that a project ships for its users.
	rolesForPeople  = regexp.MustCompile(`(?:^|[-_:.])(?:admin|edit|editor|view|viewer)(?:[-_]role)?$`)
	labelsForPeople = []string{"admin", "edit", "view", "cluster-reader"}

	notInAccountName = regexp.MustCompile(`[^a-z0-9]+`)
)

// makeUpAccounts makes up an account for each role that nothing binds, and returns their roles by account.
func (b *Builder) makeUpAccounts() map[access.Account]string {
	used := map[*role]bool{}
	byKey := b.rolesByKey()
	for _, binding := range b.bindings {
		for _, r := range byKey[b.roleOf(binding)] {
			used[r] = true
		}
	}
	hasBound := len(used) > 0
	for _, r := range b.roles {
		for _, part := range b.parts(r, map[string]bool{}) {
			used[part] = used[part] || part != r
		}
	}
	// A cluster is full of roles that nobody uses.
	unbound := slices.DeleteFunc(slices.Clone(b.roles), func(r *role) bool { return used[r] || (hasBound && r.UID != "") })
	// Roles for people are checked only if there is nothing else that could have been meant.
	if hasBound || b.OnePartOfMany || slices.ContainsFunc(unbound, func(r *role) bool { return !r.isForPeople() }) {
		unbound = slices.DeleteFunc(unbound, (*role).isForPeople)
	}

	madeUp := map[access.Account]string{}
	for _, r := range unbound {
		name := strings.Trim(notInAccountName.ReplaceAllString(strings.ToLower(r.Name), "-"), "-")
		// A Role and a ClusterRole of one name, as controller-gen writes them, get one account.
		account := access.Account{Namespace: b.Namespace, Name: cmp.Or(name, "unnamed") + ".role"}
		kind := kindClusterRoleBinding
		if r.Kind == kindRole {
			kind = kindRoleBinding
		}
		b.bindings = append(b.bindings, &rbacv1.RoleBinding{
			TypeMeta:   metav1.TypeMeta{Kind: kind},
			ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: "unbound/" + r.Name},
			RoleRef:    rbacv1.RoleRef{Kind: r.Kind, Name: r.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace,
				Name: account.Name}},
		})
		madeUp[account] = cmp.Or(madeUp[account], r.Kind+" "+r.Name)
	}
	return madeUp
}

func (r *role) isForPeople() bool {
	return rolesForPeople.MatchString(r.Name) || slices.ContainsFunc(labelsForPeople, func(name string) bool {
		return r.Labels[rbacv1.GroupName+"/aggregate-to-"+name] == "true"
	})
}
