package testenv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// The usual sets of verbs.
var (
	Read  = []string{"get", "list", "watch"}
	Edit  = append(slices.Clip(Read), "create", "update", "patch")
	Write = append(slices.Clip(Edit), "delete")
)

// Rules returns a rule with the verbs for each resource, given as in "widgets/status.example.com".
func Rules(verbs []string, resources ...string) []rbacv1.PolicyRule {
	rules := make([]rbacv1.PolicyRule, len(resources))
	for i, text := range resources {
		resource := schema.ParseGroupResource(text)
		rules[i] = rbacv1.PolicyRule{
			APIGroups: []string{resource.Group}, Resources: []string{resource.Resource}, Verbs: verbs,
		}
	}
	return rules
}

// RBAC returns a Role and binding that give the account the rules, or with no namespace a ClusterRole and binding.
func RBAC(account access.Account, name, namespace string, rules ...rbacv1.PolicyRule) []client.Object {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	if namespace == "" {
		return []client.Object{
			&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules},
			&rbacv1.ClusterRoleBinding{
				ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
			},
		}
	}
	return []client.Object{
		&rbacv1.Role{ObjectMeta: meta, Rules: rules},
		&rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}},
	}
}

// Namespace returns a namespace to create.
func Namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// ServiceAccount returns an account to create.
func ServiceAccount(account access.Account) *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: account.Name}}
}

// ConfigMap returns an empty ConfigMap to create.
func ConfigMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// Create creates the objects in order, and stops at the first error.
func Create(ctx context.Context, c client.Client, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// Grants describes ownerfix's grants to the account, sorted, as in "team-a: update widgets/finalizers".
// A cluster-wide one starts with "*". A binding without its role is described as that.
func Grants(ctx context.Context, c client.Client, account access.Account) ([]string, error) {
	var bindings rbacv1.RoleBindingList
	var clusterBindings rbacv1.ClusterRoleBindingList
	managed := client.MatchingLabels{"app.kubernetes.io/managed-by": "ownerfix"}
	if err := errors.Join(c.List(ctx, &bindings, managed), c.List(ctx, &clusterBindings, managed)); err != nil {
		return nil, err
	}
	for _, b := range clusterBindings.Items {
		bindings.Items = append(bindings.Items, rbacv1.RoleBinding(b))
	}
	grants := []string{}
	for _, b := range bindings.Items {
		if !strings.HasPrefix(b.Name, access.GrantPrefix) || !slices.ContainsFunc(b.Subjects, func(s rbacv1.Subject) bool {
			return s.Namespace == account.Namespace && s.Name == account.Name
		}) {
			continue
		}
		role, clusterRole, where := &rbacv1.Role{}, &rbacv1.ClusterRole{}, b.Namespace
		into := client.Object(role)
		if where == "" {
			into, where = clusterRole, "*"
		}
		if err := c.Get(ctx, client.ObjectKey{Namespace: b.Namespace, Name: b.RoleRef.Name}, into); err != nil {
			grants = append(grants, fmt.Sprintf("%s: %v", where, err))
		}
		for _, rule := range append(role.Rules, clusterRole.Rules...) {
			words := slices.Concat(rule.Verbs, rule.Resources, rule.ResourceNames)
			grants = append(grants, where+": "+strings.Join(words, " "))
		}
	}
	slices.Sort(grants)
	return grants, nil
}
