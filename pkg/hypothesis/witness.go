package hypothesis

import (
	"slices"
	"time"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

// witnessKey identifies a write. It leaves out the namespace, since a log line may not give the right one.
func witnessKey(spec *v1alpha1.DenialSpec, child string) string {
	return string(spec.Variant) + " " + spec.ChildResource.String() + " " + child
}

// adoptWitnessReport lets an exact report of the child's write overrule what was inferred. It reports
// whether that leaves nothing more to review.
func (s *step) adoptWitnessReport(c *childCase) bool {
	f := &c.finding
	if len(c.child.Owners) > 0 {
		isKnown := len(denial.Union(f.Owners, c.child.Owners, v1alpha1.MaxOwners)) == len(f.Owners)
		if isKnown && f.Confidence != v1alpha1.Inferred {
			return false
		}
		before := *f
		if s.rank(c) && f.State == v1alpha1.DenialAttributed {
			agreed, disproved := s.compareWithReport(&before, c)
			// The witness lists only the owners that are still missing, so a guess that was right is added.
			f.Owners, f.Disproved = denial.Union(f.Owners, agreed, v1alpha1.MaxOwners), disproved
		}
		return true
	}
	seen := s.witnessReportOf(c)
	if seen == nil {
		return false
	}
	if f.State != v1alpha1.DenialSuperseded || f.DecidedAt.Before(&c.child.LastSeen) {
		_, disproved := s.compareWithReport(f, seen)
		*f = v1alpha1.Finding{
			Child: f.Child, State: v1alpha1.DenialSuperseded, Disproved: disproved, DecidedAt: s.nowAsStored(),
			Evidence: "The witness saw this write: see Denial " + seen.denial.Name + ".",
		}
	}
	return true
}

// witnessReportOf returns the child of another Denial that is the witness's report of the same write, or nil.
func (s *step) witnessReportOf(c *childCase) *childCase {
	if c.child.Source == v1alpha1.SourceWitness || c.denial.Spec.ServiceAccount == nil {
		return nil
	}
	for _, seen := range s.witnessed[witnessKey(&c.denial.Spec, c.finding.Child)] {
		// A witness that stopped reporting before this child's last refusal did not see that write.
		recent := !seen.child.LastSeen.Add(2 * s.Batch).Before(c.child.LastSeen.Time)
		// A child that has its Remediations does not lose them to one of the same name in another namespace.
		namesake := len(c.finding.Remediations) > 0 && c.denial.Spec.Scope == v1alpha1.InNamespace &&
			c.denial.Spec.Namespace != seen.denial.Spec.Namespace
		if recent && !namesake {
			return seen
		}
	}
	return nil
}

// compareWithReport confirms the parts of the finding's guess that an exact report agrees with, and returns
// their owners. It also returns the disproved guesses, to which the other parts are added.
func (s *step) compareWithReport(
	f *v1alpha1.Finding, exact *childCase,
) (agreed []v1alpha1.GroupResource, disproved []v1alpha1.Guess) {
	if f.Confidence != v1alpha1.Inferred {
		return nil, f.Disproved
	}
	var wrong []v1alpha1.RemediationReference
	for _, ref := range slices.DeleteFunc(slices.Clone(f.Remediations), s.isGone) {
		e := s.entries[ref.Name]
		owner, namespace := e.stored.Spec.Permission.Target(), e.stored.Spec.Namespace
		named := slices.Contains(exact.child.Owners, owner) ||
			slices.ContainsFunc(exact.child.BlockingOwners, func(o v1alpha1.NamedOwner) bool {
				return o.GroupResource == owner
			})
		if named && (namespace == "" || namespace == exact.denial.Spec.Namespace) {
			e.confirmed, agreed = true, append(agreed, owner)
		} else {
			wrong = append(wrong, ref)
		}
	}
	if len(wrong) == 0 {
		return agreed, f.Disproved
	}
	return agreed, withGuess(f, wrong)
}

// awaitsWitness keeps a guess from being made about a write that the witness may yet report.
func (s *step) awaitsWitness(c *childCase) bool {
	// FirstSeen is cut to the second.
	return s.HeadStart > 0 && c.child.Source != v1alpha1.SourceWitness && c.denial.Spec.ServiceAccount != nil &&
		!s.isDue(c.child.FirstSeen.Add(s.HeadStart+time.Second))
}
