// Package hypothesis judges one account's refusals together. Its Step makes every decision about
// which Remediations should exist: which owner to guess, when a guess is confirmed or disproved, and
// what to withdraw. It does no I/O and keeps no state.
package hypothesis

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

// Judge holds the settings of the step. Its functions must make no request.
type Judge struct {
	Timing
	// Retention is how long a Denial outlives its last refusal. Zero, it never expires.
	Retention time.Duration
	// HeadStart is how long a guess waits for the witness's report. It is zero while there is no witness.
	HeadStart time.Duration
	// Wants returns what an attributed finding calls for: attribution.Attributor's Remediations.
	Wants func(*v1alpha1.DenialSpec, *v1alpha1.Finding) []v1alpha1.RemediationSpec
	// IsNamespaced reports whether a resource is namespaced.
	IsNamespaced func(v1alpha1.GroupResource) bool
	// IsAutomatic reports whether a permission would be granted unasked. Only such a guess can be tried.
	IsAutomatic func(v1alpha1.RemediationSpec) bool
}

// Account is all that is known of one account. Step changes none of it.
type Account struct {
	Denials      []v1alpha1.Denial
	Remediations []v1alpha1.Remediation
	// Ranked answers the questions of an earlier Plan for the same Denials.
	Ranked map[ChildID]v1alpha1.Finding
}

// ChildID names a child by its Denial and its denial.ChildKey.
type ChildID struct{ Denial, Child string }

// Question asks for attribution.Attributor's finding on a child, which takes lookups.
type Question struct {
	ID        ChildID
	Denial    *v1alpha1.Denial
	Child     *v1alpha1.Child
	Disproved []v1alpha1.Guess
}

// step is one run of Judge.Step.
type step struct {
	Judge
	now    time.Time
	ranked map[ChildID]v1alpha1.Finding
	cases  []*childCase
	// witnessed holds the children that the witness reported, by witnessKey.
	witnessed map[string][]*childCase
	remediationSet
	plan Plan
}

// childCase is one child, and the finding that the step is forming about it.
type childCase struct {
	denial *v1alpha1.Denial
	child  *v1alpha1.Child
	// stored is nil for a child that has no finding yet.
	stored  *v1alpha1.Finding
	finding v1alpha1.Finding
	// unanswered is true while the child waits for its ranking.
	unanswered bool
}

func (c *childCase) id() ChildID { return ChildID{c.denial.Name, c.finding.Child} }

// Step returns what follows from the account's refusals and Remediations at that time. If the plan has
// Questions, answer them in Account.Ranked and call it again.
func (j Judge) Step(account Account, now time.Time) Plan {
	s := &step{Judge: j, now: now, ranked: account.Ranked, plan: Plan{Findings: map[string][]v1alpha1.Finding{}}}
	s.collectCases(account.Denials)
	s.remediationSet = newRemediationSet(account, s.cases)
	for _, c := range s.cases {
		s.review(c)
	}
	support := s.countSupport()
	for _, c := range s.cases {
		s.choose(c, support)
		s.link(c)
		if c.stored != nil || !c.unanswered {
			s.plan.Findings[c.denial.Name] = append(s.plan.Findings[c.denial.Name], c.finding)
		}
	}
	s.recordVerdicts()
	return s.plan
}

func (s *step) collectCases(denials []v1alpha1.Denial) {
	s.witnessed = map[string][]*childCase{}
	for i := range denials {
		d := &denials[i]
		if s.Retention > 0 && s.isDue(d.Spec.LastSeen.Add(s.Retention)) {
			s.plan.Expired = append(s.plan.Expired, d)
			continue
		}
		for j := range d.Spec.Children {
			c := &childCase{denial: d, child: &d.Spec.Children[j]}
			c.finding = v1alpha1.Finding{
				Child: denial.ChildKey(d.Spec.Variant, c.child.Name), State: v1alpha1.DenialPending,
			}
			if c.stored = d.Status.Finding(c.finding.Child); c.stored != nil {
				// The copy shares its lists with the stored finding, so they are replaced and never changed.
				c.finding = *c.stored
			}
			s.cases = append(s.cases, c)
			if c.child.Source == v1alpha1.SourceWitness {
				// A message that names no child may be about this one.
				for _, key := range slices.Compact(
					[]string{witnessKey(&d.Spec, c.finding.Child), witnessKey(&d.Spec, "")}) {
					s.witnessed[key] = append(s.witnessed[key], c)
				}
			}
		}
	}
}

// isDue reports whether the time has come, and otherwise sets Plan.Again so that the step runs then.
func (s *step) isDue(at time.Time) bool {
	wait := at.Sub(s.now)
	if wait > 0 && (s.plan.Again == 0 || wait < s.plan.Again) {
		s.plan.Again = wait
	}
	return wait <= 0
}

// nowAsStored is the time cut to the second, as the API server stores it.
func (s *step) nowAsStored() metav1.Time { return metav1.NewTime(s.now.Truncate(time.Second)) }
