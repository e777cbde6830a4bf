package hypothesis

import (
	"slices"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// ledger holds the account's Remediations, stored and wanted, with what the step learns of each.
type ledger struct {
	order []*entry
	// entries are keyed by name, and byIdentity by grant.RemediationName, which an admin's need not have.
	entries    map[string]*entry
	byIdentity map[string][]*entry
	// byPerson holds the finalizers Remediations that a person wrote or approved, and that are not disproved.
	byPerson []*entry
	rejected []*v1alpha1.Remediation
	// guessedFor holds the unconfirmed guesses in force, by each child whose Denial went in mid-trial.
	guessedFor map[ChildID][]*entry
}

// entry is one Remediation.
type entry struct {
	// stored is nil for one that is yet to be created. changed is nil while there is nothing to write.
	stored, changed *v1alpha1.Remediation
	// wasBacked is true when a stored finding stands behind it.
	wasBacked bool
	// hasAbsentChild is true when a child stood behind it until its Denial went. It may have fixed that one.
	hasAbsentChild bool
	// confirmed is true when this step has found proof of it.
	confirmed bool
}

func (e *entry) current() *v1alpha1.Remediation {
	if e.changed != nil {
		return e.changed
	}
	return e.stored
}

// edit returns the copy that will be written.
func (e *entry) edit() *v1alpha1.Remediation {
	if e.changed == nil {
		e.changed = e.stored.DeepCopy()
	}
	return e.changed
}

func newLedger(account Account, cases []*childCase) ledger {
	l := ledger{entries: map[string]*entry{}, byIdentity: map[string][]*entry{}, guessedFor: map[ChildID][]*entry{}}
	denials, present := map[string]*v1alpha1.Denial{}, map[ChildID]bool{}
	for _, c := range cases {
		denials[c.denial.Name], present[c.id()] = c.denial, true
	}
	for i := range account.Remediations {
		r := &account.Remediations[i]
		e := &entry{stored: r}
		l.add(e)
		switch isPersons := r.Spec.Approval == v1alpha1.Approved || r.Confidence() == ""; {
		case r.Spec.Approval == v1alpha1.Rejected:
			l.rejected = append(l.rejected, r)
		case isPersons && r.Spec.Permission.Verb == v1alpha1.VerbUpdate && r.Verdict() != v1alpha1.Disproved:
			l.byPerson = append(l.byPerson, e)
		}
		for _, evidence := range r.Status.Evidence {
			if !outlasts(evidence, denials[evidence.Denial]) {
				continue
			}
			id := evidenceID(evidence)
			e.hasAbsentChild = e.hasAbsentChild || !present[id]
			if r.IsWithdrawable() && !r.IsWithdrawn() && r.Status.AllowedAt != nil {
				l.guessedFor[id] = append(l.guessedFor[id], e)
			}
		}
	}
	for _, c := range cases {
		for _, ref := range c.finding.Remediations {
			if !l.isGone(ref) {
				l.entries[ref.Name].wasBacked = true
			}
		}
	}
	return l
}

// outlasts reports whether a Remediation's evidence comes from a Denial that has gone. d is the Denial
// that now has that name, or nil.
func outlasts(evidence v1alpha1.Evidence, d *v1alpha1.Denial) bool {
	return d == nil || evidence.FirstSeen.Before(&d.Spec.FirstSeen)
}

func (l *ledger) add(e *entry) {
	r := e.current()
	identity := grant.RemediationName(r.Spec)
	l.order, l.entries[r.Name], l.byIdentity[identity] = append(l.order, e), e, append(l.byIdentity[identity], e)
}

// isGone reports whether the Remediation is not stored, or another has taken its name.
func (l *ledger) isGone(ref v1alpha1.RemediationReference) bool {
	e := l.entries[ref.Name]
	return e == nil || e.stored == nil || e.stored.UID != ref.UID
}

// find returns the Remediation for a spec, whoever wrote it, or nil. Ownerfix's own may lack some names.
func (l *ledger) find(spec v1alpha1.RemediationSpec) *entry {
	name := grant.RemediationName(spec)
	if i := slices.IndexFunc(l.byIdentity[name], func(e *entry) bool {
		return e.current().Name != name && grant.CoversNames(e.current().Spec.Permission, spec.Permission)
	}); i >= 0 {
		return l.byIdentity[name][i]
	}
	return l.entries[name]
}

func reference(r *v1alpha1.Remediation) v1alpha1.RemediationReference {
	return v1alpha1.RemediationReference{Name: r.Name, UID: r.UID}
}
