package setup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// keptLabel marks the copies of the grants, for the admin to find them by. Nothing acts on it.
const keptLabel = "ownerfix.io/kept"

var (
	// ownAccounts are ownerfix's ServiceAccounts. The docs have an admin create the last one, for OLM v1.
	ownAccounts = []string{controllerName, "ownerfix-metrics-reader", witnessName + "-setup", "ownerfix-installer"}
	// boundByAdmins are the roles that an admin may have bound. A binding that outlasted its role would
	// take effect again with the next install.
	boundByAdmins = []string{"ownerfix-viewer", "ownerfix-approver", "ownerfix-restarter"}
)

// clusterRBAC is every role and binding, of either scope.
type clusterRBAC struct {
	roles    []*unstructured.Unstructured
	bindings []binding
}

type binding struct {
	object   *unstructured.Unstructured
	role     rbacv1.RoleRef
	subjects []rbacv1.Subject
}

func (c Cluster) listRBAC(ctx context.Context) (all clusterRBAC, _ error) {
	for _, kind := range []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"} {
		objects, err := c.list(ctx, rbacV1, kind)
		if err != nil {
			return all, err
		}
		for i := range objects {
			if !strings.HasSuffix(kind, "Binding") {
				all.roles = append(all.roles, &objects[i])
				continue
			}
			var typed rbacv1.RoleBinding
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[i].Object, &typed); err != nil {
				return all, err
			}
			all.bindings = append(all.bindings, binding{&objects[i], typed.RoleRef, typed.Subjects})
		}
	}
	return all, nil
}

// ofOwnerfix returns the grants, and the RBAC that OLM or an admin made for ownerfix outside its manifests.
func (all clusterRBAC) ofOwnerfix(namespaces []string) (found []*unstructured.Unstructured) {
	for _, b := range all.bindings {
		forOthers := slices.ContainsFunc(b.subjects, func(s rbacv1.Subject) bool {
			return s.Kind != rbacv1.ServiceAccountKind || !slices.Contains(ownAccounts, s.Name) ||
				!slices.Contains(namespaces, s.Namespace)
		})
		toOurRole := b.role.Kind == "ClusterRole" && slices.Contains(boundByAdmins, b.role.Name)
		if isGrant(b.object) || toOurRole || (len(b.subjects) > 0 && !forOthers) {
			found = append(found, b.object)
		}
	}
	for _, role := range all.roles {
		if isGrant(role) || (role.GetKind() == "ClusterRole" && isMadeByOLM(role)) {
			found = append(found, role)
		}
	}
	return found
}

func isGrant(object *unstructured.Unstructured) bool {
	return strings.HasPrefix(object.GetName(), access.GrantPrefix)
}

// isMadeByOLM recognizes the roles for the bundle's accounts, which are named after its ClusterServiceVersion,
// and those for each of its kinds, such as remediations.ownerfix.io-v1alpha1-edit.
func isMadeByOLM(role *unstructured.Unstructured) bool {
	name := role.GetName()
	_, afterPlural, _ := strings.Cut(name, ".")
	return releaseName.MatchString(name) || strings.HasPrefix(afterPlural, "ownerfix.io-v1alpha1-")
}

// heldGrant is a grant's binding with its role.
type heldGrant struct{ role, binding *unstructured.Unstructured }

func (all clusterRBAC) grants() (grants []heldGrant) {
	roles := map[string]*unstructured.Unstructured{}
	for _, role := range all.roles {
		roles[describe(role)] = role
	}
	for _, b := range all.bindings {
		role := roles[describe(named(rbacV1, b.role.Kind, b.object.GetNamespace(), b.role.Name))]
		if isGrant(b.object) && role != nil && isGrant(role) {
			grants = append(grants, heldGrant{role, b.object})
		}
	}
	return grants
}

// keep returns the steps that copy the grant to the admin's own role and binding. The controller deletes
// whatever has a grant's name, and the garbage collector whatever a Remediation owns, so the copy
// has neither. Its name depends on its content, so that it replaces no earlier copy that gives more.
func (g heldGrant) keep() []Step {
	rules, subjects := g.role.Object["rules"], g.binding.Object["subjects"]
	remediation := strings.TrimPrefix(g.binding.GetName(), access.GrantPrefix)
	name := grant.ObjectName("kept-"+remediation, fmt.Sprint(rules), fmt.Sprint(subjects))

	role := named(rbacV1, g.role.GetKind(), g.role.GetNamespace(), name)
	role.Object["rules"] = rules
	bound := named(rbacV1, g.binding.GetKind(), g.binding.GetNamespace(), name)
	bound.Object["subjects"] = subjects
	bound.Object["roleRef"] = map[string]any{"apiGroup": rbacv1.GroupName, "kind": role.GetKind(), "name": name}
	role.SetLabels(map[string]string{keptLabel: "true"})
	bound.SetLabels(role.GetLabels())
	return []Step{{create, role}, {create, bound}}
}
