package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// Settlement returns the Remediation for the owner that a person chose for a Denial: the stored one,
// or else a new one. The controller links the two by itself. namespace is needed if the Denial has none.
func (d Desk) Settlement(ctx context.Context, denialName, owner, namespace string) (*v1alpha1.Remediation, error) {
	denial := &v1alpha1.Denial{}
	if err := d.Client.Get(ctx, client.ObjectKey{Name: denialName}, denial); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no Denial %q; to list them: oc get denials.ownerfix.io", denialName)
	} else if err != nil {
		return nil, err
	}
	if denial.Spec.ServiceAccount == nil || denial.Spec.Variant != v1alpha1.VariantFinalizers {
		return nil, fmt.Errorf("choosing an owner cannot help Denial %s. %s", denialName, denial.Status.NextStep)
	}
	chosen, err := d.resolveOwner(denial, owner)
	if err != nil {
		return nil, err
	}
	spec := v1alpha1.RemediationSpec{ServiceAccount: *denial.Spec.ServiceAccount, Permission: grant.Finalizers(chosen)}
	if spec.Namespace, err = d.grantNamespace(denial, chosen, namespace); err != nil {
		return nil, err
	}
	remediation := grant.NewRemediation(spec, v1alpha1.Inferred)
	return remediation, client.IgnoreNotFound(d.Client.Get(ctx, client.ObjectKeyFromObject(remediation), remediation))
}

// Candidates returns the possible owners of all the Denial's children, likeliest first.
func Candidates(denial *v1alpha1.Denial) []string {
	var names []string
	for _, finding := range denial.Status.Children {
		for _, candidate := range finding.Candidates {
			if !slices.Contains(names, candidate.String()) {
				names = append(names, candidate.String())
			}
		}
	}
	return names
}

// resolveOwner finds the resource that owner names. A candidate may be named without its group, if no other
// shares its resource. Any other kind that the cluster serves needs its group.
func (d Desk) resolveOwner(denial *v1alpha1.Denial, owner string) (v1alpha1.GroupResource, error) {
	candidates := Candidates(denial)
	hint := "it has no candidates"
	if len(candidates) > 0 {
		hint = "its candidates are " + strings.Join(candidates, ", ")
	}
	if owner == "" {
		return v1alpha1.GroupResource{},
			fmt.Errorf("choose the owner for Denial %s with --owner=RESOURCE.GROUP; %s", denial.Name, hint)
	}
	name := strings.TrimSuffix(strings.ToLower(owner), "/finalizers")
	fits := slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
		return !strings.HasPrefix(candidate, name+".")
	})
	if len(fits) == 1 && !slices.Contains(candidates, name) {
		name = fits[0]
	}
	named := schema.ParseGroupResource(name)
	served, err := d.Client.RESTMapper().ResourcesFor(named.WithVersion(""))
	if err != nil && !meta.IsNoMatchError(err) {
		return v1alpha1.GroupResource{}, fmt.Errorf("finding %s: %w", name, err)
	}
	// The mapper matches a missing or partial group against any group, which could grant on the wrong kind.
	if i := slices.IndexFunc(served, func(r schema.GroupVersionResource) bool { return r.Group == named.Group }); i >= 0 {
		return v1alpha1.GroupResource(served[i].GroupResource()), nil
	}
	return v1alpha1.GroupResource{}, fmt.Errorf(
		"--owner: the cluster serves no %q; give the owner for Denial %s as RESOURCE.GROUP; %s", name, denial.Name, hint)
}

// grantNamespace returns the namespace of the grant. Admission asks without a namespace if either the owner or the
// child is cluster-scoped, so only a cluster-wide grant helps then.
func (d Desk) grantNamespace(denial *v1alpha1.Denial, owner v1alpha1.GroupResource, namespace string) (string, error) {
	mapper := d.Client.RESTMapper()
	kinds, err := mapper.KindsFor(schema.GroupResource(owner).WithVersion(""))
	i := slices.IndexFunc(kinds, func(kind schema.GroupVersionKind) bool { return kind.Group == owner.Group })
	if i < 0 {
		return "", fmt.Errorf("finding %s: %w", owner, err)
	}
	mapping, err := mapper.RESTMapping(kinds[i].GroupKind(), kinds[i].Version)
	switch known := denial.Spec.Namespace; {
	case err != nil || mapping.Scope.Name() == meta.RESTScopeNameRoot:
		return "", err
	case denial.Spec.Scope == v1alpha1.InCluster && namespace != "":
		return "", fmt.Errorf("the children of Denial %s are cluster-scoped, so a grant in one namespace would not help; "+
			"leave out --namespace", denial.Name)
	case denial.Spec.Scope == v1alpha1.InCluster:
		return "", nil
	case known != "" && namespace != "" && namespace != known:
		return "", fmt.Errorf("the children of Denial %s are in namespace %s, not %s", denial.Name, known, namespace)
	case known != "":
		return known, nil
	case namespace == "":
		return "", fmt.Errorf("the namespace of Denial %s is unknown; give it with --namespace", denial.Name)
	default:
		return namespace, nil
	}
}
