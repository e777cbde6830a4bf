package grant

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Rule returns the permission as an RBAC rule.
func Rule(permission v1alpha1.Permission) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups:     []string{permission.Group},
		Resources:     []string{permission.Resource},
		ResourceNames: slices.Clone(permission.ResourceNames),
		Verbs:         []string{permission.Verb},
	}
}

// Live returns the role and binding that are a stored Remediation's grant. They go when it goes.
func Live(remediation *v1alpha1.Remediation) (role, binding client.Object) {
	return Objects(remediation.Spec, metav1.ObjectMeta{
		Name:   access.GrantPrefix + remediation.Name,
		Labels: map[string]string{"app.kubernetes.io/managed-by": "ownerfix"},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: "Remediation",
			Name: remediation.Name, UID: remediation.UID, Controller: new(true),
		}},
	})
}

// Objects returns a Role and RoleBinding that give the permission, or their cluster-wide
// counterparts. A name that starts with access.GrantPrefix is for Live alone: the controller sweeps
// away any other object that has one.
func Objects(spec v1alpha1.RemediationSpec, meta metav1.ObjectMeta) (role, binding client.Object) {
	meta.Namespace = spec.Namespace
	rules := []rbacv1.PolicyRule{Rule(spec.Permission)}
	subjects := []rbacv1.Subject{
		{Kind: rbacv1.ServiceAccountKind, Namespace: spec.ServiceAccount.Namespace, Name: spec.ServiceAccount.Name},
	}
	typed := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	ref := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: meta.Name}
	}
	if spec.Namespace == "" {
		return &rbacv1.ClusterRole{TypeMeta: typed("ClusterRole"), ObjectMeta: *meta.DeepCopy(), Rules: rules},
			&rbacv1.ClusterRoleBinding{
				TypeMeta: typed("ClusterRoleBinding"), ObjectMeta: *meta.DeepCopy(), RoleRef: ref("ClusterRole"),
				Subjects: subjects,
			}
	}
	return &rbacv1.Role{TypeMeta: typed("Role"), ObjectMeta: *meta.DeepCopy(), Rules: rules},
		&rbacv1.RoleBinding{
			TypeMeta: typed("RoleBinding"), ObjectMeta: *meta.DeepCopy(), RoleRef: ref("Role"), Subjects: subjects,
		}
}
