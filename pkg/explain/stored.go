package explain

import (
	"cmp"
	"fmt"
	"slices"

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

// disproved returns the guesses that the controller has seen fail for the child.
func (c *childCase) disproved() []v1alpha1.Guess {
	if c.stored == nil {
		return nil
	}
	return c.stored.finding.Disproved
}

// overlaps reports whether two specs give one account the same verb on the same resource somewhere.
func overlaps(a, b v1alpha1.RemediationSpec) bool {
	return a.ServiceAccount == b.ServiceAccount && a.Permission.String() == b.Permission.String() &&
		(a.Namespace == b.Namespace || a.Namespace == "" || b.Namespace == "")
}

// storedFor returns the controller's Remediation for a spec, or a cluster-wide one that includes it, or nil.
func storedFor(cluster *snapshot.Snapshot, spec v1alpha1.RemediationSpec) *v1alpha1.Remediation {
	stored := cluster.Remediations()
	for _, namespace := range []string{spec.Namespace, ""} {
		if i := slices.IndexFunc(stored, func(r v1alpha1.Remediation) bool {
			return overlaps(r.Spec, spec) && r.Spec.Namespace == namespace
		}); i >= 0 {
			return &stored[i]
		}
	}
	return nil
}

// VetoOf says why a permission must not be offered, if a person has rejected it or the controller has disproved it.
// A no in one namespace holds against a cluster-wide grant too. Otherwise it returns "".
func VetoOf(cluster *snapshot.Snapshot, spec v1alpha1.RemediationSpec) string {
	for _, r := range cluster.Remediations() {
		switch {
		case !overlaps(r.Spec, spec):
		case r.Spec.Approval == v1alpha1.Rejected:
			return fmt.Sprintf("A person rejected it %s. To change that: oc ownerfix approve %s", grant.Where(r.Spec),
				r.Name)
		case r.Status.Verdict == v1alpha1.Disproved && r.Spec.Namespace == spec.Namespace:
			return fmt.Sprintf("It was granted as remediation/%s, and disproved: the account was refused again.", r.Name)
		}
	}
	return ""
}

// describeMet says what it means that the account has a permission which it seemed to lack.
func describeMet(spec v1alpha1.RemediationSpec, confidence v1alpha1.Confidence, stored *v1alpha1.Remediation) string {
	if confidence == v1alpha1.Exact || (stored != nil && stored.Status.Verdict == v1alpha1.Confirmed) {
		return fmt.Sprintf("The account lacked %s, and has it now.", spec.Permission)
	}
	return fmt.Sprintf("The account was given %s, but that is an unconfirmed guess: "+
		"nothing shows yet that the write succeeds.",
		spec.Permission)
}

// noteDisproved says which guesses are not offered again.
func (q *inquiry) noteDisproved(c *childCase, finding *v1alpha1.Finding) {
	for _, guess := range c.disproved() {
		for _, owner := range guess.Owners {
			if !slices.Contains(finding.Owners, owner) {
				q.note(requester(&c.spec),
					fmt.Sprintf("Left out %s for %s: the controller granted it, and it was disproved.",
						grant.Finalizers(owner), requester(&c.spec)))
			}
		}
	}
}

// concludeStored explains a Remediation that the caller named, from its own status.
func (q *inquiry) concludeStored(stored *v1alpha1.Remediation) {
	if slices.ContainsFunc(q.result.Remediations, func(r v1alpha1.Remediation) bool { return r.Name == stored.Name }) {
		return
	}
	remark := Remark{
		Variant: variantOf(stored.Spec.Permission.Verb), Requester: stored.Spec.ServiceAccount.String(),
		Namespace: stored.Spec.Namespace,
	}
	if q.whyNotOffered(stored.Spec, stored.Confidence(), &remark) {
		var child string
		if evidence := stored.Status.Evidence; len(evidence) > 0 {
			remark.Resource, child = evidence[0].ChildResource, evidence[0].ChildName
		}
		q.remark(remark, child)
		return
	}
	spec := v1alpha1.RemediationSpec{
		ServiceAccount: stored.Spec.ServiceAccount, Namespace: stored.Spec.Namespace,
		Permission: *stored.Spec.Permission.DeepCopy(),
	}
	fresh := grant.NewRemediation(spec, cmp.Or(stored.Confidence(), v1alpha1.Exact))
	fresh.Status.Evidence = stored.Status.Evidence
	q.result.Remediations = append(q.result.Remediations, *fresh)
}

// whyNotOffered reports whether a permission is vetoed or no longer missing, and gives the remark the reason.
func (q *inquiry) whyNotOffered(spec v1alpha1.RemediationSpec, confidence v1alpha1.Confidence, remark *Remark) bool {
	stored := storedFor(q.cluster, spec)
	switch veto := VetoOf(q.cluster, spec); {
	case veto != "":
		remark.Reason = fmt.Sprintf("Left out %s. %s", spec.Permission, veto)
		remark.Open = stored != nil && stored.Spec.Approval != v1alpha1.Rejected &&
			stored.Status.Verdict == v1alpha1.Disproved
	case q.isMet(spec):
		remark.Reason = describeMet(spec, confidence, stored)
	default:
		return false
	}
	remark.Stored = stored
	return true
}
