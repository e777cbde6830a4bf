// Package attribution finds what a refusal leaves out: who was refused, where, and for which owner.
package attribution

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

// Cluster is what attribution needs to know. A live cluster and a set of files both provide it.
// Only the methods with a context may make a request, and those are called concurrently.
type Cluster interface {
	Kinds() *kinds.Catalog
	Access() *access.Index
	HasNamespace(name string) bool
	// Running returns the accounts of the pods that have not ended.
	Running() []access.Account
	// Lookup returns an object's metadata, or nil when it is absent or its kind cannot be looked up.
	Lookup(ctx context.Context, kind kinds.Kind, namespace, name string) (*metav1.ObjectMeta, error)
	// StatefulSet returns nil when there is none.
	StatefulSet(ctx context.Context, namespace, name string) (*appsv1.StatefulSet, error)
}
