package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

func bulkyMetadata(name string) metav1.ObjectMeta {
	created := metav1.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	return metav1.ObjectMeta{
		Name: name, CreationTimestamp: created, Labels: map[string]string{"team": "shop"},
		Annotations:     map[string]string{"note": "long", grant.ReleaseAnnotationPrefix + "ha": "true"},
		OwnerReferences: []metav1.OwnerReference{{Name: "owner"}},
		ManagedFields: []metav1.ManagedFieldsEntry{
			{Manager: "oc", Time: new(metav1.NewTime(created.Add(time.Hour))), FieldsV1: &metav1.FieldsV1{}},
			{Manager: "helm", Time: &created},
		},
	}
}

func TestRBACKeepsTheTimeOfItsLastChangeHoweverOftenItIsTrimmed(t *testing.T) {
	role := &rbacv1.Role{ObjectMeta: bulkyMetadata("upstream"), Rules: []rbacv1.PolicyRule{{Verbs: []string{"get"}}}}
	changed := access.LastChange(role)
	want := role.DeepCopy()
	want.Labels, want.Annotations, want.OwnerReferences = nil, nil, nil
	want.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(changed))}}
	assert.Equal(t, want, trim(trim(role)))
	assert.Equal(t, changed, access.LastChange(role))
}

func TestAGrantKeepsItsLabelsAndOwner(t *testing.T) {
	binding := &rbacv1.RoleBinding{ObjectMeta: bulkyMetadata(access.GrantPrefix + "a")}
	trim(binding)
	assert.NotEmpty(t, binding.Labels)
	assert.NotEmpty(t, binding.OwnerReferences)
}

func TestANamespaceKeepsWhatThePolicyAndThePlatformCheckRead(t *testing.T) {
	namespace := NamespaceMetadata()
	namespace.ObjectMeta = bulkyMetadata("shop")
	trim(namespace)
	assert.Equal(t, map[string]string{"team": "shop"}, namespace.Labels)
	assert.Equal(t, map[string]string{grant.ReleaseAnnotationPrefix + "ha": "true"}, namespace.Annotations)
	assert.Empty(t, namespace.ManagedFields)
}
