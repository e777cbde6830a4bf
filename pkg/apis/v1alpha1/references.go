package v1alpha1

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// ServiceAccountReference names a ServiceAccount.
type ServiceAccountReference struct {
	// Namespace of the account.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Name of the account.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
}

// String returns "namespace/name".
func (a ServiceAccountReference) String() string { return a.Namespace + "/" + a.Name }

// Username returns the name under which the API server authenticates the account.
func (a ServiceAccountReference) Username() string {
	return serviceaccount.MakeUsername(a.Namespace, a.Name)
}

// GroupResource names a resource, such as deployments in apps.
type GroupResource struct {
	// Group is the API group. Omitted, it is the core group.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group,omitempty"`

	// Resource is the plural name.
	// +kubebuilder:validation:MaxLength=63
	Resource string `json:"resource"`
}

// String returns "resource.group", as kubectl takes it.
func (r GroupResource) String() string { return schema.GroupResource(r).String() }

// Confidence says how the owner became known.
// +kubebuilder:validation:Enum=Exact;Inferred
type Confidence string

const (
	// Exact means that the request, a claim template or the refusal's variant leaves no doubt.
	Exact Confidence = "Exact"
	// Inferred means that the owner is the best guess, which a later refusal can disprove.
	Inferred Confidence = "Inferred"
)

const (
	// ConfidenceLabel holds the Confidence of a Remediation that ownerfix wrote. One that an admin
	// wrote has no such label.
	ConfidenceLabel = "ownerfix.io/confidence"
	// SourceNamespaceLabel names the namespace whose share of the limits an object takes up.
	SourceNamespaceLabel = "ownerfix.io/source-namespace"
)
