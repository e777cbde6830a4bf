package witness

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

// finalizeAnything is the permission with which the plugin skips its checks on owners.
var finalizeAnything = access.Finalize(v1alpha1.GroupResource{Group: "*", Resource: "*"}, "")

// examine puts the admission plugin's questions to the RBAC index, and returns the write with those
// that RBAC answers no. The plugin stops at the first; this finds them all. It makes no request.
func examine(r *request, catalog *kinds.Catalog, index *access.Index) write {
	w := write{
		user: r.UserInfo, child: v1alpha1.GroupResource{Group: r.Resource.Group, Resource: r.Resource.Resource},
		namespace: r.Namespace, name: bounded(childName(r.Object.metadata)),
	}
	if !reachesPlugin(r) {
		return w
	}
	subjects := []access.Subject{access.UserSubject(r.UserInfo.Username)}
	for _, group := range r.UserInfo.Groups {
		subjects = append(subjects, access.GroupSubject(group))
	}
	ask := func(l missingPermission) {
		if !slices.ContainsFunc(w.missing, l.repeats) && !index.AllowsSubjects(subjects, l.request) {
			w.missing = append(w.missing, l)
		}
	}

	if r.Operation == admissionv1.Update {
		ask(missingPermission{variant: v1alpha1.VariantDelete, request: access.Delete(w.child, r.Namespace, w.name)})
	}
	for _, ref := range denial.NewlyBlocking(r.Object.OwnerReferences, r.OldObject.OwnerReferences) {
		claimed := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
		if kind, mapped := catalog.Mapped(claimed); mapped {
			finalize := access.Finalize(kind.GroupResource, kind.Scope(r.Namespace))
			finalize.Name = bounded(ref.Name)
			w.noteOwner(kind.GroupResource, ref.Name)
			ask(missingPermission{variant: v1alpha1.VariantFinalizers, request: finalize})
		} else if !catalog.Unreachable(claimed.Group) {
			ask(missingPermission{variant: v1alpha1.VariantUnknownOwnerKind, request: finalizeAnything,
				unknown: v1alpha1.OwnerType{
					APIVersion: fmt.Sprintf("%.320s", ref.APIVersion), Kind: fmt.Sprintf("%.63s", ref.Kind),
				}})
		}
	}
	return w
}

// reachesPlugin reports whether this is a real write that changes owners, and that the API server
// does not turn away between the witness and the plugin, as stale or invalid. A subresource may
// discard the metadata that the witness is shown.
func reachesPlugin(r *request) bool {
	updated, stored := r.Object, r.OldObject
	stale := r.Operation == admissionv1.Update && updated.ResourceVersion != "" &&
		updated.ResourceVersion != stored.ResourceVersion
	return !r.DryRun && r.SubResource == "" && !stale &&
		!equality.Semantic.DeepEqual(updated.OwnerReferences, stored.OwnerReferences) &&
		len(validation.ValidateOwnerReferences(updated.OwnerReferences, field.NewPath("ownerReferences"))) == 0
}

// childName stands in for a name that is yet to be generated with one of the same form, so that a
// log line about the same write is matched to the same child.
func childName(child metadata) string {
	if child.Name != "" || child.GenerateName == "" {
		return child.Name
	}
	return child.GenerateName[:min(len(child.GenerateName), names.MaxGeneratedNameLength)] + "xxxxx"
}

// bounded drops a name that no object can have, so that it is not held in the queue.
func bounded(name string) string {
	if len(name) > 253 {
		return ""
	}
	return name
}
