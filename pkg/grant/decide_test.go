package grant_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

var (
	widgets = v1alpha1.GroupResource{Group: "example.com", Resource: "widgets"}
	spec    = v1alpha1.RemediationSpec{
		ServiceAccount: v1alpha1.ServiceAccountReference{Namespace: "shop", Name: "operator"},
		Namespace:      "shop", Permission: grant.Finalizers(widgets),
	}
)

func TestDecide(t *testing.T) {
	type change = func(*grant.Facts)
	now := time.Unix(1000, 0)
	var (
		propose   = func(f *grant.Facts) { f.Mode = v1alpha1.ModePropose }
		ignore    = func(f *grant.Facts) { f.Mode = v1alpha1.ModeIgnore }
		approved  = func(f *grant.Facts) { f.Spec.Approval = v1alpha1.Approved }
		rejected  = func(f *grant.Facts) { f.Spec.Approval = v1alpha1.Rejected }
		vetoed    = func(f *grant.Facts) { f.VetoedBy = "other" }
		addsPower = func(f *grant.Facts) { f.Safety = grant.Assess(f.Spec, false, false) }
		platform  = func(f *grant.Facts) { f.Safety = grant.Assess(f.Spec, true, true) }
		held      = func(f *grant.Facts) { f.Held = v1alpha1.ReasonAutomatic }
		wasOKed   = func(f *grant.Facts) { f.Held = v1alpha1.ReasonApproved }
		graceOver = func(f *grant.Facts) { f.LapsedAt = now.Add(-time.Minute) }
		covered   = func(f *grant.Facts) { f.Covered = true }
		noKind    = func(f *grant.Facts) { f.ResourceMissing = true }
		narrower  = func(f *grant.Facts) { f.NarrowerVeto = "other" }
		disproved = func(f *grant.Facts) { f.Withdrawn = v1alpha1.Disproved }
		mayNot    = func(f *grant.Facts) { f.PermissionMissing = "ask an admin" }
		fencedOff = func(f *grant.Facts) { f.Restrictions = []string{"only-us"} }
		refused   = func(f *grant.Facts) { f.WriteRefused = "quota" }
		applied   = func(f *grant.Facts) { f.GrantedNames = []string{"a"} }
		justNow   = func(f *grant.Facts) { f.GrantIsNew = true }
		newName   = func(f *grant.Facts) { f.Spec.Permission = grant.Delete(widgets, "a", "b") }
		deletion  = func(f *grant.Facts) {
			f.Spec.Permission = grant.Delete(widgets, "a")
			f.Safety = grant.Assess(f.Spec, true, false)
		}
	)
	for name, tc := range map[string]struct {
		changes []change
		action  grant.Action
		reason  string
	}{
		"a narrower rejection holds even against approval": {[]change{narrower, approved}, grant.Remove, "Rejected"},
		"a disproved guess goes, vetoed or not":            {[]change{held, disproved, vetoed}, grant.Remove, "Disproved"},
		"without the permission it waits":                  {[]change{mayNot}, grant.Remove, "PermissionMissing"},
		"a restriction blocks it": {
			[]change{fencedOff, mayNot}, grant.Remove, "BindingRestricted",
		},
		"an obstacle leaves a held grant": {[]change{held, fencedOff}, grant.Ensure, "Automatic"},
		"unless it cannot be restored": {
			[]change{held, fencedOff, refused}, grant.Remove, "BindingRestricted",
		},
		"a refused write blocks it": {[]change{refused}, grant.Remove, "WriteRefused"},
		"an applied delete is granted": {
			[]change{deletion, approved, applied}, grant.Leave, "Approved",
		},
		"and goes with its approval": {
			[]change{deletion, wasOKed, applied, justNow}, grant.Remove, "NeedsApproval",
		},
		"but not before that can be seen": {
			[]change{deletion, applied, justNow}, grant.Leave, "NeedsApproval",
		},
		"nor for a new name": {
			[]change{deletion, wasOKed, applied, newName}, grant.Leave, "NeedsApproval",
		},
		"Apply grants what adds no power": {nil, grant.Ensure, "Automatic"},
		"Propose grants nothing":          {[]change{propose}, grant.Remove, "ProposeMode"},
		"Ignore grants nothing":           {[]change{ignore}, grant.Remove, "IgnoreMode"},
		"a grant outlasts Apply":          {[]change{held, propose}, grant.Ensure, "Automatic"},
		"a grant outlasts Ignore":         {[]change{held, ignore}, grant.Ensure, "Automatic"},
		"new power waits":                 {[]change{addsPower}, grant.Remove, "NeedsApproval"},
		"a platform account waits":        {[]change{platform}, grant.Remove, "NeedsApproval"},
		"approval grants new power": {
			[]change{addsPower, propose, approved}, grant.Ensure, "Approved",
		},
		"a removed approval has no grace":   {[]change{addsPower, wasOKed}, grant.Remove, "NeedsApproval"},
		"rejection removes":                 {[]change{held, rejected}, grant.Remove, "Rejected"},
		"a wider rejection removes":         {[]change{held, vetoed}, grant.Remove, "Rejected"},
		"approval is an exception to that":  {[]change{vetoed, approved}, grant.Ensure, "Approved"},
		"a lapsed grant has a grace period": {[]change{held, addsPower}, grant.Ensure, "Automatic"},
		"and then goes": {
			[]change{held, addsPower, graceOver}, grant.Remove, "NeedsApproval",
		},
		"a covered grant goes":             {[]change{held, approved, covered}, grant.Remove, "Covered"},
		"an unserved kind is not granted":  {[]change{noKind}, grant.Remove, "ResourceMissing"},
		"a deleted CRD has a grace period": {[]change{held, noKind}, grant.Ensure, "Automatic"},
		"after which the grant goes": {
			[]change{held, noKind, graceOver}, grant.Remove, "ResourceMissing",
		},
		"delete waits":                       {[]change{deletion}, grant.Leave, "NeedsApproval"},
		"an approved delete needs the admin": {[]change{deletion, approved}, grant.Leave, "NeedsAdmin"},
		"a rejected delete goes":             {[]change{deletion, rejected}, grant.Remove, "Rejected"},
		"nothing is granted to a missing one": {
			[]change{approved, func(f *grant.Facts) { f.AccountMissing = true }}, grant.Remove, "AccountMissing",
		},
		"nor at a scope that cannot help": {
			[]change{approved, func(f *grant.Facts) { f.WrongScope = true }}, grant.Remove, "WrongScope",
		},
	} {
		facts := grant.Facts{
			Spec: spec, Mode: v1alpha1.ModeApply, Safety: grant.Assess(spec, true, false), Now: now, Grace: time.Minute,
		}
		for _, apply := range tc.changes {
			apply(&facts)
		}
		decision := grant.Decide(facts)
		assert.Equal(t, tc.action, decision.Action, name)
		assert.Equal(t, tc.reason, decision.Reason, name)
	}
}

func TestRemediationName(t *testing.T) {
	// Stored Remediations are found by this name.
	assert.Equal(t, "operator-widgets-ee2d3463e7cc46b5", grant.RemediationName(spec))

	long, wide := spec, spec
	long.ServiceAccount.Name, wide.Namespace = strings.Repeat("a.", 120)+"a", ""
	assert.Empty(t, validation.IsDNS1123Label(grant.RemediationName(long)))
	assert.NotEqual(t, grant.RemediationName(spec), grant.RemediationName(wide))
}

func TestUpstreamFix(t *testing.T) {
	fix := grant.UpstreamFix(grant.Finalizers(v1alpha1.GroupResource{Resource: "pods"}))
	assert.Equal(t, `// +kubebuilder:rbac:groups="",resources=pods/finalizers,verbs=update`, fix.Marker)
	assert.Equal(t, "- apiGroups: [\"\"]\n  resources: [\"pods/finalizers\"]\n  verbs: [\"update\"]\n", fix.Rule)
	assert.Contains(t, fix.Alternative, "leave blockOwnerDeletion out")
	assert.Empty(t, grant.UpstreamFix(grant.Delete(widgets, "a")).Alternative, "any change of owners needs delete")
}

func TestAHeldGrantRetiresOnlyOnceOtherRBACIsSurelyOldEnough(t *testing.T) {
	// The role may have been written at any moment of this second.
	written, index := time.Unix(1000, 0), access.NewIndex()
	role, binding := grant.Objects(spec, metav1.ObjectMeta{Name: "upstream", CreationTimestamp: metav1.NewTime(written)})
	index.Set(role)
	index.Set(binding)
	for after, covered := range map[time.Duration]bool{15500 * time.Millisecond: false, 16 * time.Second: true} {
		facts := grant.Facts{Spec: spec, Held: v1alpha1.ReasonAutomatic, Now: written.Add(after)}
		changesAt := facts.ReadRBAC(index, 15*time.Second)
		assert.Equal(t, covered, facts.Covered, after)
		assert.Equal(t, covered, changesAt.IsZero(), after)
	}
}
