package grant

import (
	"slices"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// ReadVetoes sets the facts that follow from the account's rejected Remediations. self is the name of the
// Remediation that the facts are about.
func (f *Facts) ReadVetoes(self string, rejected []v1alpha1.Remediation) {
	for i := range rejected {
		other := &rejected[i]
		includes := isSamePermission(other.Spec, f.Spec) && CoversNames(other.Spec.Permission, f.Spec.Permission) &&
			(other.Spec.Namespace == "" || other.Spec.Namespace == f.Spec.Namespace)
		// The first by name is reported, so that the status does not change with the order of the list.
		switch {
		case other.Name == self:
		case includes && (f.VetoedBy == "" || other.Name < f.VetoedBy):
			f.VetoedBy = other.Name
		case IsWider(f.Spec, other.Spec) && (f.NarrowerVeto == "" || other.Name < f.NarrowerVeto):
			f.NarrowerVeto = other.Name
		}
	}
}

// IsWider reports whether wide would give, cluster-wide, some of what narrow gives in one namespace.
func IsWider(wide, narrow v1alpha1.RemediationSpec) bool {
	names := wide.Permission.ResourceNames
	overlaps := len(names) == 0 || slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(narrow.Permission.ResourceNames, name)
	})
	return wide.Namespace == "" && narrow.Namespace != "" && isSamePermission(wide, narrow) && overlaps
}

// CoversNames reports whether have lists all of want's resourceNames.
func CoversNames(have, want v1alpha1.Permission) bool {
	return !slices.ContainsFunc(want.ResourceNames, func(name string) bool {
		return !slices.Contains(have.ResourceNames, name)
	})
}

func isSamePermission(a, b v1alpha1.RemediationSpec) bool {
	return a.ServiceAccount == b.ServiceAccount && a.Permission.Verb == b.Permission.Verb &&
		a.Permission.Target() == b.Permission.Target()
}
