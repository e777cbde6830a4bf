package attribution

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

// maxListed is how many untried candidates a finding lists.
const maxListed = 6

// infer fills in the finding of a child whose owner nothing states exactly.
func (q *search) infer(ctx context.Context, finding *v1alpha1.Finding) {
	for _, guess := range finding.Disproved {
		q.tried = denial.Union(q.tried, guess.Owners, v1alpha1.MaxOwners)
	}
	candidates := q.candidates(ctx)
	leaders := q.rank(ctx, candidates)
	listed := q.shortlist(leaders, candidates)
	for _, c := range listed {
		finding.Candidates = append(finding.Candidates, q.describe(c))
	}
	for _, kind := range q.tried[:min(len(q.tried), v1alpha1.MaxCandidates-len(listed))] {
		finding.Candidates = append(finding.Candidates, v1alpha1.Candidate{
			GroupResource: kind, Evidence: "It was allowed, and the child was refused again.",
		})
	}
	likeliest := leaders
	if len(leaders) == 0 {
		likeliest = listed
	}

	finding.State = v1alpha1.DenialAmbiguous
	switch {
	case q.shouldTryBoth(finding.Disproved):
		finding.State, finding.Confidence, finding.Owners = v1alpha1.DenialAttributed, v1alpha1.Inferred, q.tried
		finding.Namespace = cmp.Or(finding.Namespace, finding.Disproved[0].Namespace, finding.Disproved[1].Namespace)
		finding.Evidence = fmt.Sprintf("Neither of %s helped alone, and a child can have two owners.", join(q.tried))
	case slices.ContainsFunc(likeliest, q.gainedSince):
		finding.State = v1alpha1.DenialFixed
		finding.Evidence = "Since the refusal, the account has gained the permission that it most likely lacked."
	case len(finding.Disproved) >= MaxGuesses:
		finding.Evidence = fmt.Sprintf("The child was still refused with %s allowed, so ownerfix guesses no more.",
			join(q.tried))
	case len(leaders) == 1 && finding.Candidates[0].NeedsNamespace:
		finding.Evidence = fmt.Sprintf(
			"The owner is most likely one of %s, but nothing says in which namespace.", leaders[0].GroupResource)
	case len(leaders) == 1 && finding.Candidates[0].Strength != v1alpha1.Weak:
		Guess(finding, finding.Candidates[0])
	case len(q.tried) > 0:
		finding.Evidence = fmt.Sprintf("The child was still refused with %s allowed, and no other kind stands out.",
			join(q.tried))
	case len(leaders) > 1:
		finding.Evidence = fmt.Sprintf("%d kinds fit the evidence equally well.", len(leaders))
	default:
		finding.Evidence = "Nothing points clearly at any one kind as the owner."
	}
}

// MaxGuesses is how many guesses one child may disprove before a person must choose.
const MaxGuesses = 5

// Guess makes the candidate the finding's inferred owner.
func Guess(finding *v1alpha1.Finding, candidate v1alpha1.Candidate) {
	finding.State, finding.Confidence = v1alpha1.DenialAttributed, v1alpha1.Inferred
	finding.Owners, finding.Namespace = []v1alpha1.GroupResource{candidate.GroupResource}, candidate.Namespace
	finding.Evidence = candidate.Evidence
}

// shouldTryBoth reports whether two kinds have each failed alone. If the first is still allowed, the
// two have been in force together already.
func (q *search) shouldTryBoth(disproved []v1alpha1.Guess) bool {
	if len(disproved) != 2 || len(q.tried) != 2 {
		return false
	}
	namespace := cmp.Or(q.denial.Namespace, disproved[0].Namespace)
	first, _ := q.Cluster.Kinds().ByResource(q.tried[0])
	return !q.Cluster.Access().Allows(q.account, access.Finalize(q.tried[0], first.Scope(namespace)))
}

// gainedSince reports whether RBAC other than a grant now lets the account finalize the candidate.
func (q *search) gainedSince(c *candidate) bool {
	namespace := cmp.Or(c.foundIn, q.searchNamespaces()[0])
	return q.Cluster.Access().AllowsWithoutGrants(q.account, access.Finalize(c.GroupResource, c.Scope(namespace)))
}

// describe puts a candidate in the form that a finding stores, and decides where it would be granted.
func (q *search) describe(c *candidate) v1alpha1.Candidate {
	described := v1alpha1.Candidate{
		GroupResource: c.GroupResource, Evidence: c.evidence, Strength: c.strength, Name: c.object,
		Namespace: q.denial.Namespace,
	}
	switch {
	case q.denial.Scope == v1alpha1.InCluster && c.Namespaced:
		described.Strength = v1alpha1.Weak
		described.Evidence += " The child is cluster-scoped, so only a cluster-wide grant would help."
	case q.denial.Scope != v1alpha1.InUnknown:
	case c.foundIn != "":
		described.Namespace = c.foundIn
	case q.isClusterWide(q.account, c.GroupResource):
	case c.ownPart != "":
		described.Namespace = q.account.Namespace
	case len(q.mentioned()) == 1:
		described.Namespace = q.mentioned()[0]
		described.Evidence += fmt.Sprintf(" The text mentions the namespace %s.", described.Namespace)
		// No object was found there, and a word of the text may be a namespace's name by chance.
		if !q.cannotLookUp(c) || q.isCommonName(described.Namespace) {
			described.Strength = v1alpha1.Weak
		}
	default:
		described.NeedsNamespace = true
	}
	return described
}
