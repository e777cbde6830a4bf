// Package access answers who may do what: an Index of RBAC to enumerate, and a Reviewer that asks
// the API server before anything is granted.
package access

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Account is the ServiceAccount that a question is about.
type Account = v1alpha1.ServiceAccountReference

// AnyName as a Request's Name is satisfied by a rule for some names as well as by one for all.
const AnyName = "/"

// Request is something that an account may or may not do.
type Request struct {
	// Verbs are alternatives: it is enough that one is allowed.
	Verbs []string
	v1alpha1.GroupResource
	Subresource string
	// Namespace is empty for a cluster-scoped resource, or for all namespaces.
	Namespace string
	// Name is empty for every object.
	Name string
}

// Read asks about seeing at least one object.
func Read(resource v1alpha1.GroupResource, namespace string) Request {
	return Request{Verbs: []string{"get", "list", "watch"}, GroupResource: resource, Namespace: namespace, Name: AnyName}
}

var writeVerbs = []string{"create", "update", "patch"}

// Write asks about creating, updating or patching at least one object, which is what it takes to reach admission.
func Write(resource v1alpha1.GroupResource, namespace string) Request {
	return Request{Verbs: slices.Clone(writeVerbs), GroupResource: resource, Namespace: namespace, Name: AnyName}
}

// Change asks about updating or patching every object.
func Change(resource v1alpha1.GroupResource, namespace string) Request {
	return Request{Verbs: []string{"update", "patch"}, GroupResource: resource, Namespace: namespace}
}

// Finalize asks what admission asks about a blocking owner.
func Finalize(resource v1alpha1.GroupResource, namespace string) Request {
	return Request{Verbs: []string{"update"}, GroupResource: resource, Subresource: "finalizers", Namespace: namespace}
}

// Delete asks what admission asks about a child whose owners change.
func Delete(resource v1alpha1.GroupResource, namespace, name string) Request {
	return Request{Verbs: []string{"delete"}, GroupResource: resource, Namespace: namespace, Name: name}
}

// matches follows the API server's RBAC authorizer, which is not importable.
func (r Request) matches(rule *rbacv1.PolicyRule) bool {
	return slices.ContainsFunc(r.Verbs, func(verb string) bool { return includes(rule.Verbs, verb) }) &&
		includes(rule.APIGroups, r.Group) &&
		slices.ContainsFunc(rule.Resources, r.matchesResource) &&
		(len(rule.ResourceNames) == 0 || r.Name == AnyName || slices.Contains(rule.ResourceNames, r.Name))
}

func (r Request) matchesResource(pattern string) bool {
	if r.Subresource == "" {
		return pattern == "*" || pattern == r.Resource
	}
	return pattern == "*" || pattern == "*/"+r.Subresource || pattern == r.Resource+"/"+r.Subresource
}

// includes reports whether a rule's list holds the value, or the wildcard.
func includes(values []string, value string) bool {
	return slices.Contains(values, "*") || slices.Contains(values, value)
}
