package access

import (
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestOwnRolesHaveNoOtherSubject(t *testing.T) {
	x := NewIndex()
	self := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: "shop", Name: "operator"}
	bind := func(namespace, role string, subjects ...rbacv1.Subject) {
		x.Set(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: role}})
		x.Set(&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: subjects,
		})
	}
	bind("east", "own", self)
	bind("east", GrantPrefix+"x", self)
	bind("east", "with-a-group", self, rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "devs"})
	bind("east", "shared-elsewhere", self)
	bind("west", "shared-elsewhere", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Name: "operator"})
	assert.Equal(t, map[types.NamespacedName][]string{{Name: "own"}: {"east"}},
		x.OwnRoles(Account{Namespace: "shop", Name: "operator"}))
}
