package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

// This file holds what explain takes from the controller's Denials and Remediations.

// storedDenial is what the controller has recorded and concluded about a child.
type storedDenial struct {
	name    string
	finding v1alpha1.Finding
}

// addStoredDenials makes a case of each child that the controller has recorded, whose log may be gone by now.
func (q *inquiry) addStoredDenials() {
	for _, d := range q.cluster.Denials() {
		for _, child := range d.Spec.Children {
			c := &childCase{spec: *d.Spec.DeepCopy(), cluster: q.cluster, stored: &storedDenial{name: d.Name}}
			c.spec.Children, c.spec.Sightings = []v1alpha1.Child{*child.DeepCopy()}, child.Sightings
			if finding := d.Status.Finding(denial.ChildKey(d.Spec.Variant, child.Name)); finding != nil {
				c.stored.finding = *finding.DeepCopy()
			}
			if c.stored.finding.State != v1alpha1.DenialSuperseded || q.Focus.includesDenial(d.Name) {
				q.mergeCase(c)
			}
		}
	}
}

// remediationsOf returns the account's stored Remediations, without those that are being withdrawn.
func (q *inquiry) remediationsOf(account *access.Account) []v1alpha1.Remediation {
	var found []v1alpha1.Remediation
	for _, r := range q.cluster.Remediations() {
		if account != nil && r.Spec.ServiceAccount == *account && !r.IsWithdrawn() {
			found = append(found, r)
		}
	}
	return found
}

// disprovedFor returns the guesses that the controller has seen fail for the child. Its Denial records them, and
// so does a disproved Remediation whose evidence names the child.
func (q *inquiry) disprovedFor(c *childCase) []v1alpha1.Guess {
	var guesses []v1alpha1.Guess
	if c.stored != nil {
		guesses = slices.Clone(c.stored.finding.Disproved)
	}
	isChild := func(e v1alpha1.Evidence) bool {
		return e.ChildResource == c.spec.ChildResource &&
			denial.BaseName(e.ChildName) == denial.BaseName(c.spec.Children[0].Name) &&
			(e.ChildNamespace == c.spec.Namespace || c.spec.Scope == v1alpha1.InUnknown)
	}
	for _, r := range q.cluster.Remediations() {
		owner := r.Spec.Permission.Target()
		if r.Verdict() == v1alpha1.Disproved && r.Spec.ServiceAccount.String() == requester(&c.spec) &&
			slices.ContainsFunc(r.Status.Evidence, isChild) && !hasGuessed(guesses, owner) {
			guesses = append(guesses, v1alpha1.Guess{Owners: []v1alpha1.GroupResource{owner}, Namespace: r.Spec.Namespace})
		}
	}
	return guesses
}

func hasGuessed(guesses []v1alpha1.Guess, owner v1alpha1.GroupResource) bool {
	return slices.ContainsFunc(guesses, func(guess v1alpha1.Guess) bool { return slices.Contains(guess.Owners, owner) })
}

// hasStoredOwner reports whether the controller has an owner for the child, and has disproved nothing since.
func (c *childCase) hasStoredOwner() bool {
	return c.stored != nil && c.spec.ServiceAccount != nil && c.stored.finding.State == v1alpha1.DenialAttributed &&
		len(c.disproved) == len(c.stored.finding.Disproved)
}

// storedFor returns the controller's Remediation for a spec, or a cluster-wide one that includes it, or nil.
func storedFor(cluster *snapshot.Snapshot, spec v1alpha1.RemediationSpec) *v1alpha1.Remediation {
	stored := cluster.Remediations()
	for _, namespace := range []string{spec.Namespace, ""} {
		if i := slices.IndexFunc(stored, func(r v1alpha1.Remediation) bool {
			return r.Spec.ServiceAccount == spec.ServiceAccount && r.Spec.Namespace == namespace &&
				r.Spec.Permission.String() == spec.Permission.String()
		}); i >= 0 {
			return &stored[i]
		}
	}
	return nil
}

// WhyRuledOut says why a permission must not be offered: a person has rejected it, or the controller has disproved
// it. Otherwise it returns "".
func WhyRuledOut(cluster *snapshot.Snapshot, spec v1alpha1.RemediationSpec) string {
	stored := storedFor(cluster, spec)
	rejected := slices.DeleteFunc(slices.Clone(cluster.Remediations()), func(r v1alpha1.Remediation) bool {
		return r.Spec.Approval != v1alpha1.Rejected
	})
	facts := grant.Facts{Spec: spec}
	facts.ReadVetoes("", rejected)
	// As in grant.Decide, an approval in one namespace is an exception to a cluster-wide rejection.
	if stored != nil && stored.Spec.Approval == v1alpha1.Approved {
		facts.VetoedBy = ""
	}
	for _, r := range rejected {
		if r.Name == cmp.Or(facts.VetoedBy, facts.NarrowerVeto) {
			return fmt.Sprintf("A person rejected it %s. To change that: oc ownerfix approve %s",
				grant.Where(r.Spec), r.Name)
		}
	}
	if stored != nil && stored.Verdict() == v1alpha1.Disproved {
		return fmt.Sprintf("It was granted as remediation/%s, and disproved: the account was refused again.", stored.Name)
	}
	return ""
}

// isLeftOut reports whether a permission is ruled out or no longer missing, and gives the remark the reason.
func (q *inquiry) isLeftOut(r *v1alpha1.Remediation, remark *Remark) bool {
	stored, permission := storedFor(q.cluster, r.Spec), r.Spec.Permission
	switch why := WhyRuledOut(q.cluster, r.Spec); {
	case why != "":
		remark.Reason = fmt.Sprintf("Left out %s. %s", permission, why)
		// After a rejection there is nothing more to find out, but after a wrong guess the owner is still unknown.
		remark.Open = stored != nil && stored.Spec.Approval != v1alpha1.Rejected && stored.Verdict() == v1alpha1.Disproved
	case !grant.IsAllowed(q.cluster.Access(), r.Spec):
		return false
	case r.Verdict() == v1alpha1.Confirmed || (stored != nil && stored.Verdict() == v1alpha1.Confirmed):
		remark.Reason = fmt.Sprintf("The account lacked %s, and has it now.", permission)
	default:
		remark.Reason = fmt.Sprintf("The account was given %s, but that is an unconfirmed guess: "+
			"nothing shows yet that the write succeeds.", permission)
	}
	remark.Stored = stored
	return true
}

// noteDisproved says which guesses are not offered again.
func (q *inquiry) noteDisproved(c *childCase) {
	account := requester(&c.spec)
	for _, guess := range c.disproved {
		for _, owner := range guess.Owners {
			if !slices.Contains(c.finding.Owners, owner) {
				q.note(account, fmt.Sprintf("Left out %s for %s: the controller granted it, and it was disproved.",
					grant.Finalizers(owner), account))
			}
		}
	}
}

// concludeStored explains a Remediation that the caller named, from its own status.
func (q *inquiry) concludeStored(stored *v1alpha1.Remediation) {
	remark := Remark{
		Variant: variantOf(stored.Spec.Permission.Verb), Requester: stored.Spec.ServiceAccount.String(),
		Namespace: stored.Spec.Namespace,
	}
	if !q.isLeftOut(stored, &remark) {
		if offered := q.offer(stored, v1alpha1.Exact); len(offered.Status.Evidence) == 0 {
			offered.Status.Evidence = stored.Status.Evidence
		}
		return
	}
	var child string
	if evidence := stored.Status.Evidence; len(evidence) > 0 {
		remark.Resource, child = evidence[0].ChildResource, evidence[0].ChildName
	}
	q.remark(remark, child)
}
