package hypothesis

import (
	"cmp"
	"slices"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/attribution"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

// Evidence returns a Remediation's evidence, and the sightings that tell whether it has helped. denials
// are those that refer to it or that its evidence names.
//
// Evidence whose Denial has gone is kept. It records that the guess was never disproved for that child,
// which is what keeps the step from withdrawing it when another child disproves it.
func Evidence(
	r *v1alpha1.Remediation, denials []v1alpha1.Denial,
) (evidence []v1alpha1.Evidence, refusals []v1alpha1.Sightings) {
	denials = slices.Clone(denials)
	slices.SortFunc(denials, func(a, b v1alpha1.Denial) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	denials = slices.CompactFunc(denials, func(a, b v1alpha1.Denial) bool { return a.Name == b.Name })
	for _, kept := range r.Status.Evidence {
		i := slices.IndexFunc(denials, func(d v1alpha1.Denial) bool { return d.Name == kept.Denial })
		if i < 0 || (isFromExpiredDenial(kept, &denials[i]) &&
			denials[i].Status.Finding(denial.ChildKey(denials[i].Spec.Variant, kept.ChildName)) == nil) {
			evidence = append(evidence, kept)
		}
	}
	var disprovers []v1alpha1.Sightings
	for i := range denials {
		d := &denials[i]
		for j := range d.Spec.Children {
			child := &d.Spec.Children[j]
			switch f := d.Status.Finding(denial.ChildKey(d.Spec.Variant, child.Name)); {
			case f == nil:
			case slices.Contains(f.Remediations, reference(r)):
				refusals = append(refusals, child.Sightings)
				if len(evidence) < v1alpha1.MaxEvidence {
					evidence = append(evidence, attribution.EvidenceFor(d, f, r.Spec.Permission.Target()))
				}
			case hasDisproved(f, reference(r)):
				disprovers = append(disprovers, child.Sightings)
			}
		}
	}
	if len(evidence) == 0 {
		return r.Status.Evidence, disprovers
	}
	return evidence, refusals
}
