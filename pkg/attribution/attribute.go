package attribution

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// DefaultSettle is the settle time: how long after a permission is allowed a refusal may still be seen, since
// API servers' caches lag and log lines take time to arrive.
const DefaultSettle = 15 * time.Second

// Attributor finds the owner behind a Denial's child.
type Attributor struct {
	Cluster Cluster
	// Settle is DefaultSettle, except in tests.
	Settle time.Duration
	// Scope is the policy's. Empty, it is Namespace.
	Scope v1alpha1.GrantScope
}

// Attribute returns what one child's own evidence says: its ranked candidates, and its owners if
// they stand out. disproved holds the guesses that have failed so far. A lookup that fails is noted
// in the finding, so the only error is the context's.
func (a Attributor) Attribute(
	ctx context.Context, spec *v1alpha1.DenialSpec, child *v1alpha1.Child, disproved []v1alpha1.Guess,
) (v1alpha1.Finding, error) {
	finding := v1alpha1.Finding{
		Child: denial.ChildKey(spec.Variant, child.Name), Namespace: spec.Namespace, Disproved: disproved,
	}
	switch {
	case spec.Variant == v1alpha1.VariantUnknownOwnerKind:
		finding.State = v1alpha1.DenialReported
		finding.Evidence = explainUnknownOwner(a.Cluster.Kinds(), child.UnknownOwner)
	case spec.User != "":
		finding.State, finding.Owners = v1alpha1.DenialReported, child.Owners
		finding.Evidence = "A user was refused, and ownerfix grants to ServiceAccounts only."
	case spec.ServiceAccount == nil:
		finding.State = v1alpha1.DenialAmbiguous
		finding.Evidence = "Several running accounts could have made this write: " + join(spec.Suspects) + "."
	default:
		q := &search{Attributor: a, denial: spec, child: child, account: *spec.ServiceAccount}
		if spec.Variant == v1alpha1.VariantDelete {
			q.concludeDelete(ctx, &finding)
		} else {
			q.concludeFinalizers(ctx, &finding)
		}
		finding.Unchecked = q.failures.String()
	}
	return finding, ctx.Err()
}

// Remediations returns what an attributed finding calls for.
func (a Attributor) Remediations(spec *v1alpha1.DenialSpec, finding *v1alpha1.Finding) []v1alpha1.RemediationSpec {
	if finding.State != v1alpha1.DenialAttributed {
		return nil
	}
	account := *spec.ServiceAccount
	if spec.Variant == v1alpha1.VariantDelete {
		return []v1alpha1.RemediationSpec{{
			ServiceAccount: account, Namespace: finding.Namespace,
			Permission: grant.Delete(spec.ChildResource, finding.Child),
		}}
	}
	specs := make([]v1alpha1.RemediationSpec, len(finding.Owners))
	for i, owner := range finding.Owners {
		specs[i] = v1alpha1.RemediationSpec{ServiceAccount: account, Permission: grant.Finalizers(owner)}
		if !a.isClusterWide(account, owner) {
			specs[i].Namespace = finding.Namespace
		}
	}
	return specs
}

// isClusterWide reports whether a grant on the owner needs no namespace.
func (a Attributor) isClusterWide(account access.Account, owner v1alpha1.GroupResource) bool {
	kind, known := a.Cluster.Kinds().ByResource(owner)
	return (known && !kind.Namespaced) ||
		(a.Scope == v1alpha1.ScopeAccount && a.Cluster.Access().Allows(account, access.Change(owner, "")))
}

func (q *search) concludeDelete(ctx context.Context, finding *v1alpha1.Finding) {
	finding.State = v1alpha1.DenialAmbiguous
	if q.child.Name == "" {
		finding.Evidence = "The message does not name the child, and delete is granted by name only."
		return
	}
	if q.denial.Scope == v1alpha1.InUnknown {
		kind, _ := q.Cluster.Kinds().ByResource(q.denial.ChildResource)
		for _, namespace := range q.searchNamespaces() {
			if finding.Namespace == "" && q.lookUp(ctx, kind, namespace, q.child.Name) != nil {
				finding.Namespace = namespace
			}
		}
		if finding.Namespace == "" {
			finding.Evidence = "The message does not say in which namespace the child is."
			return
		}
	}
	finding.State, finding.Confidence = v1alpha1.DenialAttributed, v1alpha1.Exact
	finding.Evidence = "Changing the owners of an existing object needs delete on it."
}

func (q *search) concludeFinalizers(ctx context.Context, finding *v1alpha1.Finding) {
	owners, evidence, err := q.exactOwners(ctx)
	switch {
	case err != nil:
		q.failures.add(v1alpha1.GroupResource{Group: "apps", Resource: "statefulsets"}, err)
		finding.State = v1alpha1.DenialAmbiguous
		finding.Evidence = "The owner is in a claim template of the StatefulSet, which could not be read."
	case len(owners) == 0:
		q.infer(ctx, finding)
	default:
		finding.State, finding.Confidence = v1alpha1.DenialAttributed, v1alpha1.Exact
		finding.Owners, finding.Evidence = owners, evidence
	}
}

// join lists at most four items, so that a message keeps within its field's bound.
func join[T fmt.Stringer](items []T) string {
	const most = 4
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, item.String())
	}
	if len(items) > most {
		texts = append(texts, "others")
	}
	return strings.Join(texts, ", ")
}
