package hypothesis

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// recordVerdicts records each Remediation's verdict, and puts the Remediations into the plan.
//
// A guess is withdrawn in two steps. Its verdict makes grant.Decide remove the grant, and once its
// status says so it is deleted. So no grant is ever left without the Remediation that accounts for it.
func (s *step) recordVerdicts() {
	needed, disproved := map[string]bool{}, map[v1alpha1.RemediationReference]bool{}
	for _, c := range s.cases {
		confirms := s.confirms(c)
		for _, ref := range c.finding.Remediations {
			if !s.isGone(ref) {
				needed[ref.Name] = true
				s.entries[ref.Name].confirmed = s.entries[ref.Name].confirmed || confirms
			}
		}
		for _, guess := range c.finding.Disproved {
			for _, ref := range guess.Remediations {
				disproved[ref] = true
			}
		}
	}
	for _, e := range s.order {
		if e.stored == nil {
			s.plan.Create = append(s.plan.Create, e.changed)
			continue
		}
		e.record(e.verdict(needed[e.stored.Name], disproved[reference(e.stored)]))
		switch granted := meta.FindStatusCondition(e.stored.Status.Conditions, v1alpha1.ConditionGranted); {
		case e.changed != nil:
			s.plan.Update = append(s.plan.Update, e.changed)
		case e.stored.IsWithdrawn() && granted != nil && granted.Reason == string(e.stored.Verdict()):
			s.plan.Delete = append(s.plan.Delete, e.stored)
		}
	}
}

// verdict returns the Remediation's verdict, or "" for none yet. needed says that a child is
// linked to it now, and disproved that one has disproved it.
func (e *entry) verdict(needed, disproved bool) v1alpha1.Verdict {
	switch r := e.current(); {
	case r.Confidence() == v1alpha1.Exact:
		return ""
	case e.confirmed || r.Verdict() == v1alpha1.Confirmed:
		return v1alpha1.Confirmed
	case needed:
		return ""
	case r.Verdict() == v1alpha1.Disproved, disproved && !e.hasExpiredChild:
		return v1alpha1.Disproved
	case r.IsWithdrawable() && (r.IsWithdrawn() || (e.wasNeeded && !e.hasExpiredChild)):
		return v1alpha1.Superseded
	default:
		return ""
	}
}

func (e *entry) record(verdict v1alpha1.Verdict) {
	switch {
	case e.current().Labels[v1alpha1.VerdictLabel] == string(verdict):
	case verdict == "":
		delete(e.edit().Labels, v1alpha1.VerdictLabel)
	default:
		metav1.SetMetaDataLabel(&e.edit().ObjectMeta, v1alpha1.VerdictLabel, string(verdict))
	}
}

// confirms reports whether the child's steady refusals stopped with its guess, and with nothing else.
func (s *step) confirms(c *childCase) bool {
	f := &c.finding
	allowedAt, allowed := s.allowedAt(f)
	if f.State != v1alpha1.DenialAttributed || f.Confidence != v1alpha1.Inferred || !allowed ||
		!s.stoppedWith(c.child.Sightings, allowedAt.Time) {
		return false
	}
	return !slices.ContainsFunc(f.Candidates, func(k v1alpha1.Candidate) bool {
		at := s.allowedSince(c, k)
		return !slices.Contains(f.Owners, k.GroupResource) && at != nil && !at.Time.Before(c.child.LastSeen.Add(-retryGap))
	})
}
