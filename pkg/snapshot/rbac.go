package snapshot

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// The builder keeps roles of both scopes as ClusterRoles, and bindings as RoleBindings, since those
// have all the fields. Their Kind tells them apart.
const (
	kindRole               = "Role"
	kindClusterRole        = "ClusterRole"
	kindRoleBinding        = "RoleBinding"
	kindClusterRoleBinding = "ClusterRoleBinding"
)

// role is a role of either scope, and where it is written.
type role struct {
	rbacv1.ClusterRole
	place Place
	entry int
}

// roleKey has no namespace for a ClusterRole.
type roleKey struct{ namespace, name string }

// rolesByKey may have several roles for one key, since files can hold copies.
func (b *Builder) rolesByKey() map[roleKey][]*role {
	byKey := map[roleKey][]*role{}
	for _, r := range b.roles {
		if r.Namespace = cmp.Or(r.Namespace, b.Namespace); r.Kind != kindRole {
			r.Namespace = ""
		}
		key := roleKey{r.Namespace, r.Name}
		byKey[key] = append(byKey[key], r)
	}
	return byKey
}

func (b *Builder) roleOf(binding *rbacv1.RoleBinding) roleKey {
	if binding.RoleRef.Kind == kindRole {
		return roleKey{cmp.Or(binding.Namespace, b.Namespace), binding.RoleRef.Name}
	}
	return roleKey{name: binding.RoleRef.Name}
}

// agreedNamespace returns the one namespace of the accounts that bindings name, or "". Charts leave
// the namespace off their objects, but must spell it out there.
func (b *Builder) agreedNamespace() string {
	var agreed string
	for _, binding := range b.bindings {
		for _, subject := range binding.Subjects {
			switch {
			case subject.Kind != rbacv1.ServiceAccountKind || !isLabel(subject.Namespace):
			case agreed != "" && agreed != subject.Namespace:
				return ""
			default:
				agreed = subject.Namespace
			}
		}
	}
	return agreed
}

// resolveRBAC returns the roles and bindings as a cluster would hold them.
func (b *Builder) resolveRBAC() ([]metav1.Object, map[access.Account]*bindingSummary) {
	var objects []metav1.Object
	byKey, parts := b.rolesByKey(), map[*role][]*role{}
	for _, r := range b.roles {
		parts[r] = b.parts(r, map[string]bool{})
		var rules []rbacv1.PolicyRule
		for _, part := range parts[r] {
			rules = append(rules, part.Rules...)
		}
		if r.Kind == kindRole {
			objects = append(objects, &rbacv1.Role{ObjectMeta: r.ObjectMeta, Rules: rules})
		} else {
			objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: r.ObjectMeta, Rules: rules})
		}
	}

	bound := map[access.Account]*bindingSummary{}
	for _, binding := range b.bindings {
		accounts, roles := b.placeSubjects(binding), byKey[b.roleOf(binding)]
		if binding.Kind == kindClusterRoleBinding {
			binding.Namespace = ""
			objects = append(objects, (*rbacv1.ClusterRoleBinding)(binding))
		} else if binding.Namespace = cmp.Or(binding.Namespace, b.Namespace); isLabel(binding.Namespace) {
			objects = append(objects, binding)
		}
		for _, account := range accounts {
			created := binding.CreationTimestamp.Time
			s := cmp.Or(bound[account], &bindingSummary{since: created})
			bound[account] = s
			if created.Before(s.since) {
				s.since = created
			}
			if missing := binding.RoleRef.Kind + " " + binding.RoleRef.Name; roles == nil &&
				!slices.Contains(s.missingRoles, missing) {
				s.missingRoles = append(s.missingRoles, missing)
			}
			for _, r := range roles {
				for _, part := range parts[r] {
					if len(part.Rules) > 0 {
						s.roles = append(s.roles, BoundRole{part.place, part.entry, binding.Namespace, part.Rules})
					}
				}
			}
		}
	}
	return objects, bound
}

// placeSubjects gives a namespace to the binding's accounts that lack one, and returns them all.
func (b *Builder) placeSubjects(binding *rbacv1.RoleBinding) []access.Account {
	var accounts []access.Account
	for i := range binding.Subjects {
		subject := &binding.Subjects[i]
		account, ok := access.AccountOfUser(subject.Name)
		if subject.Kind == rbacv1.ServiceAccountKind {
			subject.Namespace = cmp.Or(subject.Namespace, binding.Namespace, b.Namespace)
			account = access.Account{Namespace: subject.Namespace, Name: subject.Name}
			ok = access.ValidAccount(account)
		}
		if ok {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// parts returns the role, and those that it takes its rules from. A cluster fills in the rules of an
// aggregated role, but a manifest has none.
func (b *Builder) parts(r *role, visited map[string]bool) []*role {
	visited[r.Name] = true
	found := []*role{r}
	if r.AggregationRule == nil || len(r.Rules) > 0 {
		return found
	}
	for i := range r.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&r.AggregationRule.ClusterRoleSelectors[i])
		if err != nil {
			continue // a cluster would not store it
		}
		for _, part := range b.roles {
			if part.Kind == kindClusterRole && !visited[part.Name] && selector.Matches(labels.Set(part.Labels)) {
				found = append(found, b.parts(part, visited)...)
			}
		}
	}
	return found
}
