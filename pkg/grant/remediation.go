// Package grant holds the safety rule, decides what becomes of a Remediation, and turns one into
// RBAC objects and the upstream fix. It does no I/O.
package grant

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Finalizers returns the permission that a blocking reference to the owner needs.
func Finalizers(owner v1alpha1.GroupResource) v1alpha1.Permission {
	return v1alpha1.Permission{Verb: v1alpha1.VerbUpdate, Group: owner.Group, Resource: owner.Resource + "/finalizers"}
}

// Delete returns the permission that changing the owners of the named children needs.
func Delete(child v1alpha1.GroupResource, names ...string) v1alpha1.Permission {
	return v1alpha1.Permission{
		Verb: v1alpha1.VerbDelete, Group: child.Group, Resource: child.Resource, ResourceNames: names,
	}
}

// NewRemediation returns the Remediation that ownerfix writes for a spec.
func NewRemediation(spec v1alpha1.RemediationSpec, confidence v1alpha1.Confidence) *v1alpha1.Remediation {
	return &v1alpha1.Remediation{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Remediation"},
		ObjectMeta: metav1.ObjectMeta{
			Name: RemediationName(spec),
			Labels: map[string]string{
				v1alpha1.ConfidenceLabel:      string(confidence),
				v1alpha1.SourceNamespaceLabel: spec.ServiceAccount.Namespace,
			},
		},
		Spec: spec,
	}
}

// RemediationName returns a name that stands for the spec's account, namespace, verb and resource.
// Stored Remediations are found by it, so it must never change.
func RemediationName(spec v1alpha1.RemediationSpec) string {
	p := spec.Permission
	return ObjectName(spec.ServiceAccount.Name+"-"+p.Target().Resource,
		spec.ServiceAccount.String(), spec.Namespace, p.Verb, p.Group, p.Resource)
}

// ObjectName returns a DNS label that starts with as much of readable as fits, and ends in a hash of
// identity. The hash is long enough that a tenant cannot pick names which collide with another's.
func ObjectName(readable string, identity ...string) string {
	const hashBytes, maxReadable = 8, 46
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	readable = strings.ReplaceAll(readable[:min(len(readable), maxReadable)], ".", "-")
	return strings.TrimRight(readable, "-") + "-" + hex.EncodeToString(sum[:hashBytes])
}

// Requests returns what the account must be allowed for the Remediation to be met.
func Requests(spec v1alpha1.RemediationSpec) []access.Request {
	if spec.Permission.Verb == v1alpha1.VerbUpdate {
		return []access.Request{access.Finalize(spec.Permission.Target(), spec.Namespace)}
	}
	requests := make([]access.Request, len(spec.Permission.ResourceNames))
	for i, name := range spec.Permission.ResourceNames {
		requests[i] = access.Delete(spec.Permission.Target(), spec.Namespace, name)
	}
	return requests
}

// Where returns "in namespace x" or "cluster-wide".
func Where(spec v1alpha1.RemediationSpec) string {
	if spec.Namespace == "" {
		return "cluster-wide"
	}
	return "in namespace " + spec.Namespace
}
