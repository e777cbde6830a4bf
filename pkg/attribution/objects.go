package attribution

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

const (
	// maxLookups bounds the objects looked up for one class of evidence.
	maxLookups = 600
	// parallelLookups is how many of them are in flight at once.
	parallelLookups = 16
	// maxPieces bounds the pieces of a child's name that are joined into names to look up.
	maxPieces = 16
)

// podSuffix matches what a Deployment, DaemonSet, Job or StatefulSet adds to its name to name a pod.
var podSuffix = regexp.MustCompile(`(-[0-9]+|(-[b-df-hj-np-tv-xz24-9]{6,10})?-[b-df-hj-np-tv-xz24-9]{5})$`)

// failures holds the first error in looking up each resource.
type failures struct {
	mu     sync.Mutex
	errors map[v1alpha1.GroupResource]error
}

func (f *failures) add(resource v1alpha1.GroupResource, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.errors == nil {
		f.errors = map[v1alpha1.GroupResource]error{}
	}
	f.errors[resource] = cmp.Or(f.errors[resource], err)
}

func (f *failures) has(resource v1alpha1.GroupResource) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.errors[resource] != nil
}

// String names the resources and gives the cause for the first, or is empty.
func (f *failures) String() string {
	failed := slices.SortedFunc(maps.Keys(f.errors), func(a, b v1alpha1.GroupResource) int {
		return cmp.Compare(a.String(), b.String())
	})
	if len(failed) == 0 {
		return ""
	}
	return fmt.Sprintf("Could not look up %.400s: %.500v", join(failed), f.errors[failed[0]])
}

// lookUp returns nil for an object that is absent or cannot be seen. It asks no more about a kind that failed.
func (q *search) lookUp(ctx context.Context, kind kinds.Kind, namespace, name string) *metav1.ObjectMeta {
	if q.failures.has(kind.GroupResource) {
		return nil
	}
	object, err := q.Cluster.Lookup(ctx, kind, namespace, name)
	if err != nil {
		q.failures.add(kind.GroupResource, err)
	}
	return object
}

// cannotLookUp reports whether the candidate's objects cannot be looked up, so that finding none proves nothing.
func (q *search) cannotLookUp(c *candidate) bool {
	return !c.HasStatus || q.failures.has(c.GroupResource)
}

// withObject looks for an object of each candidate by each name, and returns the candidates that have
// one with the longest name.
func (q *search) withObject(ctx context.Context, candidates []*candidate, names []string) []*candidate {
	if len(candidates) == 0 {
		return nil
	}
	searched := q.searchNamespaces()
	names = slices.Clone(names[:min(len(names), max(1, maxLookups/len(candidates)/len(searched)))])
	// Length only decides between kinds, so a lone candidate is done at its first object.
	if len(candidates) > 1 {
		slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	}
	longest := 0
	for _, name := range names {
		if len(name) < longest {
			break
		}
		var lookups errgroup.Group
		lookups.SetLimit(parallelLookups)
		for _, c := range matching(candidates, not((*candidate).hasObject)) {
			lookups.Go(func() error {
				q.findObject(ctx, c, searched, name)
				return nil
			})
		}
		_ = lookups.Wait() // lookUp keeps the errors
		if slices.ContainsFunc(candidates, (*candidate).hasObject) {
			longest = len(name)
		}
	}
	return matching(candidates, (*candidate).hasObject)
}

// findObject gives the candidate its object of that name, if it has one that could own the child.
func (q *search) findObject(ctx context.Context, c *candidate, searched []string, name string) {
	if q.isChildKind(c) && name == q.child.Name {
		return
	}
	if !c.Namespaced {
		searched = []string{""}
	}
	for _, namespace := range searched {
		if !q.lackedIn(c, namespace) {
			continue
		}
		if object := q.lookUp(ctx, c.Kind, namespace, name); object != nil && !q.isOwnedByChild(object) {
			c.object, c.foundIn = name, namespace
			return
		}
	}
}

func (q *search) isOwnedByChild(object *metav1.ObjectMeta) bool {
	return slices.ContainsFunc(object.OwnerReferences, func(ref metav1.OwnerReference) bool {
		kind, _ := q.Cluster.Kinds().ByKind(ref.APIVersion, ref.Kind)
		return kind.GroupResource == q.denial.ChildResource && ref.Name == q.child.Name
	})
}

// isCommonName reports whether the name is so widespread that an object of it fits by chance.
func (q *search) isCommonName(name string) bool {
	return name == "cluster" || name == "default" || name == q.account.Namespace || q.isOperatorsName(name)
}

// isOperatorsName reports whether the name is that of the account, or of the workload that made its pod.
func (q *search) isOperatorsName(name string) bool {
	return name == q.account.Name || name == podSuffix.ReplaceAllString(q.child.Pod, "")
}

// ownerNames returns the names that the owner might have, likeliest first: those in the text, the
// runs of pieces that start the child's name, and then the other runs.
func ownerNames(hinted []string, child string) []string {
	names := slices.Clone(hinted)
	add := func(name string) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	add(child)
	base := strings.TrimRight(denial.BaseName(child), "-.")
	// cuts holds the position of each separator, and of an imagined one at each end.
	cuts := []int{-1}
	for i := 0; i < len(base) && len(cuts) < maxPieces; i++ {
		if strings.ContainsRune("-.:_", rune(base[i])) {
			cuts = append(cuts, i)
		}
	}
	cuts = append(cuts, len(base))
	for i, start := range cuts {
		for _, end := range cuts[i+1:] {
			add(base[start+1 : end])
		}
		if base != child && i+1 < len(cuts) {
			// What looks generated may be a word of the owner's name.
			add(strings.TrimRight(child[min(start+1, len(child)):], "-."))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !denial.ValidName(name) })
}
