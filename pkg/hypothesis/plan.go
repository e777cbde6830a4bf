package hypothesis

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Plan is what to write, in the order of its fields. A crash at any point loses nothing: the next
// step comes to the same conclusions from what is stored.
type Plan struct {
	// Questions are about the children that were left as they are, because their candidates are not ranked yet.
	Questions []Question
	// Update holds the stored Remediations that changed, and Create the new ones.
	Update, Create []*v1alpha1.Remediation
	// Findings holds each Denial's findings by its name. A reference to a new Remediation has no UID yet.
	Findings map[string][]v1alpha1.Finding
	// Delete holds the withdrawn Remediations whose grants have gone.
	Delete []*v1alpha1.Remediation
	// Expired holds the Denials that have outlived the retention.
	Expired []*v1alpha1.Denial
	// NamesDropped counts the children whose names did not fit into a Remediation for delete.
	NamesDropped int
	// Again is how soon time alone may change the outcome, or zero.
	Again time.Duration
}

// NoteCreated completes the findings once the Remediations in Create have been stored, and so have
// their UIDs. It postpones each child whose Remediation has none, and reports whether all have.
func (p Plan) NoteCreated() (all bool) {
	if len(p.Create) == 0 {
		return true
	}
	uids := map[string]types.UID{}
	for _, r := range p.Create {
		uids[r.Name] = r.UID
	}
	all = true
	for _, findings := range p.Findings {
		for i := range findings {
			f := &findings[i]
			for j, ref := range f.Remediations {
				if ref.UID == "" {
					f.Remediations[j].UID = uids[ref.Name]
				}
			}
			if slices.ContainsFunc(f.Remediations, func(ref v1alpha1.RemediationReference) bool { return ref.UID == "" }) {
				postpone(f, "Its Remediation could not be stored, as when the tenant has reached its limit.")
				all = false
			}
		}
	}
	return all
}

// Changes reports whether the plan holds other findings for the Denial than those it has.
func (p Plan) Changes(d *v1alpha1.Denial) bool {
	findings, judged := p.Findings[d.Name]
	// The first test is the cheap one: a finding that the step left alone shares its lists with the stored one.
	return judged && !reflect.DeepEqual(findings, d.Status.Children) &&
		!equality.Semantic.DeepEqual(findings, d.Status.Children)
}
