package snapshot

import (
	"cmp"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

const (
	olmGroup     = "operators.coreos.com"
	olmCopyLabel = "olm.copiedFrom"
)

// serviceVersion is the part of a ClusterServiceVersion from which OLM makes RBAC.
type serviceVersion struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Definitions struct {
			Owned []struct {
				Name string `json:"name"`
				Kind string `json:"kind"`
			} `json:"owned"`
		} `json:"customresourcedefinitions"`
		Install struct {
			Spec struct {
				Permissions        []permission `json:"permissions"`
				ClusterPermissions []permission `json:"clusterPermissions"`
			} `json:"spec"`
		} `json:"install"`
	} `json:"spec"`
}

// placedVersion is a ClusterServiceVersion, and where it is written.
type placedVersion struct {
	serviceVersion
	place Place
}

type permission struct {
	Account string              `json:"serviceAccountName"`
	Rules   []rbacv1.PolicyRule `json:"rules"`
}

func (b *Builder) addServiceVersion(version *serviceVersion, place Place) {
	if version.Metadata.Labels[olmCopyLabel] != "" {
		return
	}
	b.serviceVersions = append(b.serviceVersions, placedVersion{*version, place})
	for _, owned := range version.Spec.Definitions.Owned {
		resource := schema.ParseGroupResource(owned.Name)
		b.AddResource(v1alpha1.GroupResource(resource))
		b.AddKind(schema.GroupVersionKind{Group: resource.Group, Kind: owned.Kind})
	}
}

// install adds the roles and bindings that OLM would make.
func (b *Builder) install(version placedVersion) {
	meta := version.Metadata
	namespace := meta.Namespace
	if namespace == "" || namespace == "placeholder" {
		namespace = b.Namespace
		if suggested := meta.Annotations["operatorframework.io/suggested-namespace"]; namespace == metav1.NamespaceDefault {
			namespace = cmp.Or(suggested, namespace)
		}
	}
	// Installed for all namespaces, an operator gets its namespaced permissions cluster-wide.
	targets, installed := meta.Annotations["olm.targetNamespaces"]
	promoted := installed && targets == ""

	spec := version.Spec.Install.Spec
	for i, p := range slices.Concat(spec.Permissions, spec.ClusterPermissions) {
		roleKind, bindingKind := kindClusterRole, kindClusterRoleBinding
		if i < len(spec.Permissions) && !promoted {
			roleKind, bindingKind = kindRole, kindRoleBinding
		}
		name := metav1.ObjectMeta{
			Namespace: namespace, Name: fmt.Sprintf("%s/%s/%d", namespace, meta.Name, i),
			CreationTimestamp: meta.CreationTimestamp,
		}
		b.roles = append(b.roles, &role{
			ClusterRole: rbacv1.ClusterRole{TypeMeta: metav1.TypeMeta{Kind: roleKind}, ObjectMeta: name, Rules: p.Rules},
			place:       version.place, entry: i,
		})
		b.bindings = append(b.bindings, &rbacv1.RoleBinding{
			TypeMeta: metav1.TypeMeta{Kind: bindingKind}, ObjectMeta: name,
			RoleRef:  rbacv1.RoleRef{Kind: roleKind, Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: p.Account}},
		})
		b.workloads = append(b.workloads, access.Account{Namespace: namespace, Name: p.Account})
	}
}
