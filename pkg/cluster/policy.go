package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/policy"
)

// Policy returns the policy's spec, which is empty when there is none. The caller must not change it.
func (l *Live) Policy() v1alpha1.RemediationPolicySpec {
	var stored v1alpha1.RemediationPolicy
	l.cached(v1alpha1.PolicyName, &stored)
	return stored.Spec
}

// Mode returns the policy's mode for the account.
func (l *Live) Mode(account access.Account) v1alpha1.Mode {
	namespace, _ := l.namespace(account.Namespace)
	return policy.Mode(l.Policy(), account, namespace.Labels)
}

// OnModeChange has listener called when Mode may answer differently for the accounts of a namespace,
// or with "" for those of all namespaces.
func (l *Live) OnModeChange(listener func(namespace string)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.modeListeners = append(l.modeListeners, listener)
}

func (l *Live) noteModesChanged(namespace string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listener := range l.modeListeners {
		listener(namespace)
	}
}

// Namespace returns a namespace's metadata, or just its name if it does not exist. The caller must
// not change it.
func (l *Live) Namespace(name string) *metav1.PartialObjectMetadata {
	namespace, found := l.namespace(name)
	if !found {
		namespace.Name = name
	}
	return namespace
}

// HasNamespace reports whether the namespace exists, and is not being deleted.
func (l *Live) HasNamespace(name string) bool {
	namespace, found := l.namespace(name)
	return found && namespace.DeletionTimestamp == nil
}

func (l *Live) namespace(name string) (*metav1.PartialObjectMetadata, bool) {
	namespace := NamespaceMetadata()
	return namespace, l.cached(name, namespace)
}

// cached reads a cluster-scoped object. Once the cache is full, that can fail only for its absence.
func (l *Live) cached(name string, into client.Object) bool {
	return l.cache.Get(context.Background(), client.ObjectKey{Name: name}, into, client.UnsafeDisableDeepCopy) == nil
}
