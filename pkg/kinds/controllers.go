package kinds

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxChain bounds the walk from a pod up through its controllers, whose references may form a cycle.
const maxChain = 5

// Link is a pod, or one of the controllers above it.
type Link struct {
	Kind Kind
	// Object is nil when it is absent or cannot be seen, which ends the chain.
	Object *metav1.ObjectMeta
}

// Controllers returns a pod, its controller, that one's controller and so on. After an error it
// returns the links so far.
func Controllers(
	ctx context.Context, catalog *Catalog, lookUp func(context.Context, Kind, string, string) (*metav1.ObjectMeta, error),
	namespace, pod string,
) ([]Link, error) {
	var chain []Link
	for ref := (&metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: pod}); ref != nil && len(chain) < maxChain; {
		kind, known := catalog.ByKind(ref.APIVersion, ref.Kind)
		if !known {
			break
		}
		object, err := lookUp(ctx, kind, kind.Scope(namespace), ref.Name)
		chain = append(chain, Link{Kind: kind, Object: object})
		if err != nil || object == nil {
			return chain, err
		}
		ref = metav1.GetControllerOf(object)
	}
	return chain, nil
}
