package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/notice"
)

// Result is the explanation.
type Result struct {
	// Remediations have a status with their evidence, and are in a stable order.
	Remediations []v1alpha1.Remediation
	// Remarks are about the refusals that call for no Remediation.
	Remarks []Remark
	// Notes say what the answer rests on, and what else to collect.
	Notes []string

	// Stored holds the controller's own Remediation, where it has one, by the name of each of Remediations.
	Stored map[string]*v1alpha1.Remediation
	// Notices are what the controller has told a namespace, for a caller who cannot read its Remediations.
	Notices []notice.Notice

	// noteAccounts holds the account that each note is about.
	noteAccounts map[string]string
}

// IsEmpty reports whether no refusal was found.
func (r *Result) IsEmpty() bool { return len(r.Remediations)+len(r.Remarks)+len(r.Notices) == 0 }

// Unanswered reports whether some refusal needs more evidence, and no missing permission was found at all.
func (r *Result) Unanswered() bool {
	namesPermission := func(n notice.Notice) bool { return n.Reason != notice.Unknown }
	if len(r.Remediations) > 0 || slices.ContainsFunc(r.Notices, namesPermission) {
		return false
	}
	return len(r.Notices) > 0 || slices.ContainsFunc(r.Remarks, func(remark Remark) bool { return remark.Open })
}

// Variants returns the sorts of refusal that the result is about.
func (r *Result) Variants() []v1alpha1.Variant {
	all := []v1alpha1.Variant{v1alpha1.VariantFinalizers, v1alpha1.VariantDelete, v1alpha1.VariantUnknownOwnerKind}
	seen := map[v1alpha1.Variant]bool{}
	for _, found := range r.Remediations {
		seen[variantOf(found.Spec.Permission.Verb)] = true
	}
	for _, remark := range r.Remarks {
		seen[remark.Variant] = true
	}
	for _, n := range r.Notices {
		verb, _, _ := strings.Cut(n.Permission, " ")
		seen[variantOf(verb)] = seen[variantOf(verb)] || verb != ""
	}
	return slices.DeleteFunc(all, func(variant v1alpha1.Variant) bool { return !seen[variant] })
}

func variantOf(verb string) v1alpha1.Variant {
	if verb == v1alpha1.VerbDelete {
		return v1alpha1.VariantDelete
	}
	return v1alpha1.VariantFinalizers
}

// Within drops what concerns neither the namespace nor an account in it, and notes how much that was.
func (r *Result) Within(namespace string) {
	before := len(r.Remediations) + len(r.Remarks)
	r.Remediations = slices.DeleteFunc(r.Remediations, func(found v1alpha1.Remediation) bool {
		return found.Spec.ServiceAccount.Namespace != namespace && found.Spec.Namespace != namespace &&
			!slices.ContainsFunc(found.Status.Evidence, func(e v1alpha1.Evidence) bool {
				return e.ChildNamespace == namespace
			})
	})
	r.Remarks = slices.DeleteFunc(r.Remarks, func(remark Remark) bool {
		return !remark.showsInAnyNamespace && remark.Namespace != namespace &&
			!strings.HasPrefix(remark.Requester, namespace+"/")
	})
	r.Notices = slices.DeleteFunc(r.Notices, func(n notice.Notice) bool { return n.Regarding.Namespace != namespace })
	r.dropStrayNotes()
	if dropped := before - len(r.Remediations) - len(r.Remarks); dropped > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf(
			"Findings that are not known to concern namespace %s: %d. To see them, add -A.", namespace, dropped))
	}
}

// dropStrayNotes drops the notes about accounts that the result does not show.
func (r *Result) dropStrayNotes() {
	shown := map[string]bool{"": true}
	for _, found := range r.Remediations {
		shown[found.Spec.ServiceAccount.String()] = true
	}
	for _, remark := range r.Remarks {
		shown[remark.Requester] = true
	}
	r.Notes = slices.DeleteFunc(r.Notes, func(note string) bool { return !shown[r.noteAccounts[note]] })
}

// Some lists the first few items, and counts the rest.
func Some[T any](items []T) string {
	const most = 6
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, fmt.Sprint(item))
	}
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(texts, ", "), len(items)-most)
	}
	return strings.Join(texts, ", ")
}
