package access_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// The integration tests compare the index's answers with the API server's. These cover the rest.

var (
	account = access.Account{Namespace: "shop", Name: "operator"}
	subject = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: "shop", Name: "operator"}
)

func bind(index *access.Index, name string, to rbacv1.Subject, rules ...rbacv1.PolicyRule) *rbacv1.ClusterRoleBinding {
	meta := metav1.ObjectMeta{Name: name}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, Subjects: []rbacv1.Subject{to}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
	}
	index.Set(binding)
	index.Set(&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules})
	return binding
}

func rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

func TestCouldBeRefused(t *testing.T) {
	everyone := rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "system:authenticated"}
	finalizeAll := rule("*", "*/finalizers", "update")
	for name, tc := range map[string]struct {
		to    rbacv1.Subject
		rules []rbacv1.PolicyRule
		want  bool
	}{
		"a writer": {subject, []rbacv1.PolicyRule{rule("", "services", "create")}, true},
		"a reader": {subject, []rbacv1.PolicyRule{rule("*", "*", "get", "list")}, false},
		"a reviewer with a lease": {subject, []rbacv1.PolicyRule{
			rule("authorization.k8s.io", "*", "create"), rule("coordination.k8s.io", "leases", "*"),
		}, false},
		"what everyone may do":    {everyone, []rbacv1.PolicyRule{rule("", "services", "create")}, false},
		"a cluster-admin":         {subject, []rbacv1.PolicyRule{rule("*", "*", "*")}, false},
		"one who finalizes all":   {subject, []rbacv1.PolicyRule{rule("", "services", "create"), finalizeAll}, false},
		"unless it cannot delete": {subject, []rbacv1.PolicyRule{rule("", "services", "update"), finalizeAll}, true},
	} {
		index := access.NewIndex()
		bind(index, "role", tc.to, tc.rules...)
		assert.Equal(t, tc.want, index.CouldBeRefused(account), name)
	}
}

func TestGrantsAreToldFromOtherRBAC(t *testing.T) {
	index, changes := access.NewIndex(), 0
	index.OnChange(func(subjects []access.Subject) {
		changes++
		assert.Contains(t, subjects, access.UserSubject(account.Username()))
	})
	request := access.Finalize(v1alpha1.GroupResource{Resource: "pods"}, "shop")

	bind(index, access.GrantPrefix+"a", subject, rule("", "pods/finalizers", "update"))
	assert.True(t, index.Allows(account, request))
	assert.False(t, index.AllowsWithoutGrants(account, request))
	assert.Zero(t, changes)

	upstream := bind(index, "upstream", subject, rule("", "pods/finalizers", "update"))
	assert.True(t, index.AllowsWithoutGrants(account, request))
	index.Remove(upstream)
	assert.False(t, index.AllowsWithoutGrants(account, request))
	assert.Equal(t, 3, changes)
}
