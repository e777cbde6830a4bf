package denial

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// Blocks reports whether the reference sets blockOwnerDeletion.
func Blocks(ref metav1.OwnerReference) bool { return ptr.Deref(ref.BlockOwnerDeletion, false) }

// NewlyBlocking returns the references that admission asks about: those that block, unless one with
// the same UID did before the write.
func NewlyBlocking(refs, before []metav1.OwnerReference) (found []metav1.OwnerReference) {
	blocked := sets.New[types.UID]()
	for _, ref := range before {
		if Blocks(ref) {
			blocked.Insert(ref.UID)
		}
	}
	for _, ref := range refs {
		if Blocks(ref) && !blocked.Has(ref.UID) {
			found = append(found, ref)
		}
	}
	return found
}
