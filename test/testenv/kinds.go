package testenv

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Group is the API group of the example kinds.
const Group = "example.com"

// ExampleCRDs returns Widget, Gadget and Gizmo, which are namespaced; Fleet, which is cluster-scoped;
// and Note, which has no status subresource.
func ExampleCRDs() []*apiextensionsv1.CustomResourceDefinition {
	fleet, note := CRD("Fleet"), CRD("Note")
	fleet.Spec.Scope = apiextensionsv1.ClusterScoped
	note.Spec.Versions[0].Subresources = nil
	return []*apiextensionsv1.CustomResourceDefinition{CRD("Widget"), CRD("Gadget"), CRD("Gizmo"), fleet, note}
}

// CRD defines a namespaced kind in Group, with a status subresource and any content.
func CRD(kind string) *apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: Group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			}},
		},
	}
}

// Object returns an empty object of a kind in Group.
func Object(kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(Group + "/v1")
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// Owned gives the child a blocking reference to each stored owner, and returns it.
func Owned[T client.Object](child T, owners ...*unstructured.Unstructured) T {
	refs := child.GetOwnerReferences()
	for _, owner := range owners {
		refs = append(refs, metav1.OwnerReference{
			APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(),
			BlockOwnerDeletion: new(true),
		})
	}
	child.SetOwnerReferences(refs)
	return child
}
