package grant

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// UpstreamFix returns the permission as the operator's authors need it. They cannot know the names
// of a user's objects, so a delete has none.
func UpstreamFix(permission v1alpha1.Permission) v1alpha1.UpstreamFix {
	var alternative string
	if permission.Verb == v1alpha1.VerbUpdate {
		alternative = "Or leave blockOwnerDeletion out of the owner reference, which then needs no permission " +
			"(in controller-runtime: controllerutil.WithBlockOwnerDeletion(false)). The child is still deleted with " +
			"its owner; only a foreground deletion of the owner no longer waits for it."
	}
	return v1alpha1.UpstreamFix{
		Alternative: alternative,
		Marker: fmt.Sprintf("// +kubebuilder:rbac:groups=%s,resources=%s,verbs=%s",
			cmp.Or(permission.Group, `""`), permission.Resource, permission.Verb),
		Rule: fmt.Sprintf("- apiGroups: [%s]\n  resources: [%s]\n  verbs: [%s]\n",
			strconv.Quote(permission.Group), strconv.Quote(permission.Resource), strconv.Quote(permission.Verb)),
	}
}

// VerifyCommand returns the command that prints "yes" once the account has the permission. It uses
// --subresource because can-i reads "x/finalizers" as an object's name, and wrongly says yes.
func VerifyCommand(spec v1alpha1.RemediationSpec) string {
	p := spec.Permission
	what := p.Target().String() + " --subresource=finalizers"
	if p.Verb == v1alpha1.VerbDelete {
		what = p.Target().String() + "/" + strings.Join(p.ResourceNames[:min(1, len(p.ResourceNames))], "")
	}
	where := "--all-namespaces"
	if spec.Namespace != "" {
		where = "-n " + spec.Namespace
	}
	return fmt.Sprintf("oc auth can-i %s %s %s --as=%s", p.Verb, what, where, spec.ServiceAccount.Username())
}
