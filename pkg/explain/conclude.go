package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/attribution"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/notice"
)

// attributeAll gives each case its finding.
func (q *inquiry) attributeAll(ctx context.Context) (err error) {
	for _, c := range q.cases {
		if c.cluster != q.cluster {
			if err := q.assumeReads(ctx, c); err != nil {
				return err
			}
		}
		if c.finding, err = c.attribute(ctx); err != nil {
			return err
		}
		// The controller has seen what each guess did, and a person may have chosen its owner.
		if c.stored != nil && c.stored.finding.State == v1alpha1.DenialAttributed && c.spec.ServiceAccount != nil &&
			c.finding.Confidence != v1alpha1.Exact {
			c.finding = c.stored.finding
		}
	}
	return nil
}

// conclude adds a case's Remediations, or remarks that say why there are none, to the result.
func (q *inquiry) conclude(ctx context.Context, c *childCase) {
	finding, child := &c.finding, c.spec.Children[0].Name
	remark := Remark{
		Variant: c.spec.Variant, Requester: requester(&c.spec), Namespace: cmp.Or(finding.Namespace, c.spec.Namespace),
	}
	if !c.standIn {
		remark.Resource = c.spec.ChildResource
	}
	q.noteDisproved(c, finding)
	if specs := attributorFor(c.cluster).Remediations(&c.spec, finding); len(specs) > 0 {
		// A child with two owners may have one permission already, which is then not worth a remark.
		lacksAny := slices.ContainsFunc(specs, func(spec v1alpha1.RemediationSpec) bool { return !q.isMet(spec) })
		for _, spec := range specs {
			if remark := remark; !q.whyNotOffered(spec, finding.Confidence, &remark) {
				q.propose(spec, c)
			} else if !lacksAny || !q.isMet(spec) {
				q.remark(remark, child)
			}
		}
		return
	}
	remark.Reason = finding.Evidence
	switch {
	case finding.State == v1alpha1.DenialAmbiguous:
		q.describeAmbiguous(ctx, c, &remark)
	case c.spec.User != "":
		for _, owner := range finding.Owners {
			remark.Reason += fmt.Sprintf(" The user needs %s.", grant.Finalizers(owner))
		}
	}
	q.remark(remark, child)
}

func (q *inquiry) describeAmbiguous(ctx context.Context, c *childCase, remark *Remark) {
	remark.Open, remark.TextOnly, remark.sightings = true, c.cluster != q.cluster, c.sightings
	for _, candidate := range c.finding.Candidates {
		isDisproved := slices.ContainsFunc(c.disproved(), func(guess v1alpha1.Guess) bool {
			return slices.Contains(guess.Owners, candidate.GroupResource)
		})
		if !isDisproved && !remark.TextOnly {
			remark.Candidates = append(remark.Candidates, candidate.GroupResource)
		}
	}
	if remark.TextOnly && len(c.finding.Candidates) < 2 && c.spec.Scope != v1alpha1.InUnknown {
		remark.Reason = "Without the account's RBAC, too little is known to name a fix."
	}
	remark.Reason += "\n" + q.howToDecide(ctx, c, remark.Candidates)
	if c.stored != nil && c.spec.ServiceAccount != nil && c.spec.Variant == v1alpha1.VariantFinalizers {
		remark.Next = fmt.Sprintf("If you know the owner, choose it: "+
			"oc ownerfix approve denial/%s --owner=RESOURCE.GROUP", c.stored.name)
	}
}

func (q *inquiry) isMet(spec v1alpha1.RemediationSpec) bool {
	return !slices.ContainsFunc(grant.Requests(spec), func(request access.Request) bool {
		return !q.cluster.Access().Allows(spec.ServiceAccount, request)
	})
}

// propose adds a Remediation, or the case's evidence and names to the one that stands for the same.
func (q *inquiry) propose(spec v1alpha1.RemediationSpec, c *childCase) {
	finding, account := &c.finding, spec.ServiceAccount.String()
	fresh := grant.NewRemediation(spec, finding.Confidence)
	i := slices.IndexFunc(q.result.Remediations, func(r v1alpha1.Remediation) bool { return r.Name == fresh.Name })
	if i < 0 {
		i, q.result.Remediations = len(q.result.Remediations), append(q.result.Remediations, *fresh)
	}
	r := &q.result.Remediations[i]
	if finding.Confidence == v1alpha1.Exact {
		r.Labels[v1alpha1.ConfidenceLabel] = string(v1alpha1.Exact)
	}
	names := &r.Spec.Permission.ResourceNames
	*names = denial.Union(*names, spec.Permission.ResourceNames, v1alpha1.MaxResourceNames)
	if len(*names) > 0 && !slices.Contains(*names, finding.Child) {
		q.note(account, fmt.Sprintf("More %s were refused to %s than the %d that one Remediation can name.",
			c.spec.ChildResource, account, v1alpha1.MaxResourceNames))
	}
	if len(r.Status.Evidence) < v1alpha1.MaxEvidence {
		r.Status.Evidence = append(r.Status.Evidence, c.evidence())
	}
	if target := spec.Permission.Target(); q.cluster.IsGuessed(target) {
		q.note(account, fmt.Sprintf(
			"No definition of %s is among the files, so its plural and scope are guesses. To confirm them: %s",
			target, collectCRDs))
	}
}

// evidence leaves out what was only filled in for attribution's sake.
func (c *childCase) evidence() v1alpha1.Evidence {
	evidence := attribution.Evidence(&v1alpha1.Denial{Spec: c.spec}, &c.finding)
	if c.stored != nil {
		evidence.Denial = c.stored.name
	}
	if c.standIn {
		evidence.ChildResource = v1alpha1.GroupResource{}
	}
	if c.podGuessed || !denial.ValidName(evidence.Pod) {
		evidence.Pod = ""
	}
	if evidence.FirstSeen.Time.Equal(undated) {
		evidence.FirstSeen = metav1.Time{}
	}
	return evidence
}

// finish completes the remarks, puts the Remediations in order, and says of each what the controller's status would.
func (q *inquiry) finish(ctx context.Context) error {
	// The controller's word on an object is worth more than the caller's partial view of it.
	q.result.Remarks = slices.DeleteFunc(q.result.Remarks, func(remark Remark) bool {
		return remark.Open && len(remark.sightings) > 0 && !slices.ContainsFunc(remark.sightings, q.lacksNotice)
	})
	for i := range q.result.Remarks {
		if remark := &q.result.Remarks[i]; remark.TextOnly {
			if err := q.completeTextOnly(ctx, remark); err != nil {
				return err
			}
		}
	}
	for i := range q.result.Remediations {
		q.describe(&q.result.Remediations[i])
	}
	slices.SortFunc(q.result.Remediations, func(a, b v1alpha1.Remediation) int {
		return cmp.Or(cmp.Compare(a.Spec.ServiceAccount.String(), b.Spec.ServiceAccount.String()),
			cmp.Compare(a.Spec.Permission.String(), b.Spec.Permission.String()),
			cmp.Compare(a.Spec.Namespace, b.Spec.Namespace))
	})
	if q.cluster.RecordsHidden() && len(q.result.Remediations) > 0 {
		q.note("", "You may not list remediations.ownerfix.io, "+
			"so a permission named here may be one that an admin has rejected.")
	}
	q.result.dropStrayNotes()
	return nil
}

func (q *inquiry) lacksNotice(s Sighting) bool {
	return s.Regarding == nil || !slices.ContainsFunc(q.result.Notices, func(n notice.Notice) bool {
		return n.Regarding.Namespace == s.Regarding.Namespace &&
			(n.Regarding.Name == s.Regarding.Name || n.Regarding.Name == s.Name)
	})
}

func (q *inquiry) describe(r *v1alpha1.Remediation) {
	account := r.Spec.ServiceAccount
	slices.Sort(r.Spec.Permission.ResourceNames)
	r.Status.Confidence = r.Confidence()
	grant.Describe(r, q.cluster.Access(), !q.rbacUnknown[account])
	if stored := storedFor(q.cluster, r.Spec); stored != nil {
		q.result.Stored[r.Name] = stored
		r.Status.State, r.Status.NextStep = stored.Status.State, stored.Status.NextStep
		r.Status.Verdict = stored.Status.Verdict
	}
	switch missing := q.cluster.MissingRoles(account); {
	case q.rbacUnknown[account]:
		q.note(account.String(), fmt.Sprintf(
			"The RBAC of %s is not known, or not all of it, so it may already have a permission named here. "+
				"To check: %s", account, collectRBAC))
	case len(missing) > 0 && !q.cluster.WholeRBAC:
		q.note(account.String(), fmt.Sprintf(
			"%s is also bound to %s, whose rules are not known. To add them: %s", account, Some(missing), collectRBAC))
	}
}
