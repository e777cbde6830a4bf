package hypothesis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// maxMissingShown keeps the table's Missing column short.
const maxMissingShown = 3

// Summarize builds a Denial's status around the finding that most needs attention.
func Summarize(d *v1alpha1.Denial, findings []v1alpha1.Finding) v1alpha1.DenialStatus {
	foremost := slices.MinFunc(findings, func(a, b v1alpha1.Finding) int {
		return slices.Index(v1alpha1.DenialStates, a.State) - slices.Index(v1alpha1.DenialStates, b.State)
	})
	var missing []string
	if d.Spec.Variant == v1alpha1.VariantDelete {
		missing = []string{grant.Delete(d.Spec.ChildResource).String()}
	}
	for _, finding := range findings {
		for _, owner := range finding.Owners {
			missing = denial.Union(missing, []string{owner.Resource + "/finalizers"}, maxMissingShown)
		}
	}
	return v1alpha1.DenialStatus{
		State: foremost.State, Missing: strings.Join(missing, ","), Children: findings,
		NextStep: strings.TrimSpace(nextStep(d, &foremost) + "\n" + foremost.Unchecked),
	}
}

func nextStep(d *v1alpha1.Denial, f *v1alpha1.Finding) string {
	switch f.State {
	case v1alpha1.DenialAttributed:
		names := make([]string, len(f.Remediations))
		for i, ref := range f.Remediations {
			names[i] = ref.Name
		}
		return "See what became of the fix: oc describe remediations.ownerfix.io " + strings.Join(names, " ")
	case v1alpha1.DenialAmbiguous:
		return f.Evidence + " Nothing is granted. " + howToChoose(d)
	case v1alpha1.DenialReported:
		if d.Spec.User != "" {
			return f.Evidence + " Give that user the permission yourself, or have them leave out blockOwnerDeletion."
		}
		return f.Evidence + " No permission is missing, so nothing is granted. If it repeats, tell the operator's authors."
	case v1alpha1.DenialDismissed:
		return "Its Remediation was deleted, and a newer refusal brings it back. To say no for good, reject it instead."
	case v1alpha1.DenialFixed, v1alpha1.DenialSuperseded:
		return f.Evidence + " There is nothing to do here."
	default:
		if len(f.Candidates) > 0 {
			return f.Evidence + " If the operator retries, the candidates are tried in turn."
		}
		return f.Evidence + " The search for the owner goes on."
	}
}

func howToChoose(d *v1alpha1.Denial) string {
	if d.Spec.ServiceAccount == nil || d.Spec.Variant == v1alpha1.VariantDelete {
		return "The audit log or the witness tells the rest; then write the Remediation by hand."
	}
	command := fmt.Sprintf("oc ownerfix approve denial/%s --owner=<resource.group>", d.Name)
	if d.Spec.Scope == v1alpha1.InUnknown {
		command += " --namespace=<namespace>"
	}
	return "Turn on the witness for an exact answer, or choose the owner: " + command
}
