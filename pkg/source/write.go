package source

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/metrics"
)

// DenialName returns a name that stands for the variant, requester, namespace and child resource.
// Stored Denials are found by it, so it must never change.
func DenialName(spec *v1alpha1.DenialSpec) string {
	who, requester := "unknown", ""
	switch {
	case spec.ServiceAccount != nil:
		who, requester = spec.ServiceAccount.Name, spec.ServiceAccount.Username()
	case spec.User != "":
		who, requester = "user", spec.User
	}
	return grant.ObjectName(who+"-"+spec.ChildResource.Resource,
		string(spec.Variant), requester, string(spec.Scope), spec.Namespace, spec.ChildResource.String())
}

// write stores the Denial's batch if it is due.
func (r *Recorder) write(ctx context.Context, name string) error {
	stored := &v1alpha1.Denial{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: name}, stored, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		stored = nil
	} else if err != nil {
		return err
	}
	due := r.takeDue(name, stored)
	if due == nil {
		return nil
	}
	defer r.noteWritten()
	var err error
	if stored == nil {
		err = r.client.Create(ctx, &v1alpha1.Denial{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1alpha1.SourceNamespaceLabel: due.origin}},
			Spec:       *due.spec.DeepCopy(),
		})
	} else {
		err = r.update(ctx, stored.DeepCopy(), due.spec.DeepCopy())
	}
	switch {
	case apierrors.IsInvalid(err):
		if stored == nil {
			r.quota.Release(name)
		}
	case err != nil:
		r.hold(name, due)
	}
	return err
}

// takeDue removes and returns the batch if it should be written now, and otherwise books its write.
func (r *Recorder) takeDue(name string, stored *v1alpha1.Denial) *batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.unwritten[name]
	if held == nil {
		return nil
	}
	if wait := r.batch - r.clock.Since(held.began); wait > 0 && !r.flushing && stored != nil && !isNews(stored, &held.spec) {
		r.queue.AddAfter(name, wait)
		return nil
	}
	delete(r.unwritten, name)
	r.inFlight++
	return held
}

func (r *Recorder) noteWritten() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight--
}

func (r *Recorder) update(ctx context.Context, stored *v1alpha1.Denial, fresh *v1alpha1.DenialSpec) error {
	// After a restart the backlog is read again.
	fresh.Children = slices.DeleteFunc(fresh.Children, func(child v1alpha1.Child) bool {
		known := denial.FindChild(&stored.Spec, child.Name)
		replayed := child.LastSeenLive == nil && known != nil && !known.LastSeen.Before(&child.LastSeen)
		if replayed {
			fresh.Count -= child.Count
		}
		return replayed
	})
	if len(fresh.Children) == 0 {
		return nil
	}
	dropped := denial.Merge(&stored.Spec, fresh)
	if err := r.client.Update(ctx, stored); err != nil {
		return err
	}
	metrics.Drop(metrics.Children, dropped)
	return nil
}

// isNews reports whether fresh could change what has been concluded about the Denial.
func isNews(stored *v1alpha1.Denial, fresh *v1alpha1.DenialSpec) bool {
	return slices.ContainsFunc(fresh.Children, func(child v1alpha1.Child) bool {
		known := denial.FindChild(&stored.Spec, child.Name)
		if known == nil {
			return len(stored.Spec.Children) < v1alpha1.MaxChildren || namesNewOwner(&stored.Spec, child)
		}
		if child.Prevented > 0 && known.Prevented == 0 {
			return true
		}
		if len(denial.Union(known.Owners, child.Owners, v1alpha1.MaxOwners)) > len(known.Owners) {
			return true
		}
		finding := stored.Status.Finding(denial.ChildKey(fresh.Variant, child.Name))
		return finding != nil &&
			(passes(finding.ReviewAfter, &known.LastSeen, &child.LastSeen) || passes(finding.ReviewAfter, known.LastSeenLive, child.LastSeenLive))
	})
}

// namesNewOwner reports whether the child's request names an owner that none of the Denial's children has.
func namesNewOwner(stored *v1alpha1.DenialSpec, child v1alpha1.Child) bool {
	return slices.ContainsFunc(child.Owners, func(owner v1alpha1.GroupResource) bool {
		return !slices.ContainsFunc(stored.Children, func(other v1alpha1.Child) bool { return slices.Contains(other.Owners, owner) })
	})
}

// passes reports whether fresh is after the mark, and stored is not. A nil time is neither.
func passes(mark, stored, fresh *metav1.Time) bool { return mark.Before(fresh) && !mark.Before(stored) }

// isRace reports whether another writer got there first.
func isRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
