package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/explain"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

// Want is a permission, and the lists of rules that should give it.
type Want struct {
	permission v1alpha1.Permission
	lists      []*ruleList
}

// IsMet reports whether there is nothing to add.
func (w Want) IsMet() bool { return len(w.lists) == 0 }

// Want returns what would close the finding's gap.
func (f Finding) Want() Want { return Want{f.Spec.Permission, f.lists} }

// Want finds where a permission belongs that was found missing elsewhere, such as in a cluster. The account there
// may be unknown, and its name and namespace need not be those in the source. The Want is empty if the project
// gives the permission already.
func (p *Project) Want(refused access.Account, permission v1alpha1.Permission) (Want, error) {
	// The authors cannot know the names of a user's objects.
	permission.ResourceNames = nil
	want, target, matched := Want{permission: permission}, permission.Target(), false
	for _, in := range p.installs {
		accounts := in.accountsLike(refused, target)
		if len(accounts) > 1 {
			return want, fmt.Errorf("it is not clear which of the project's accounts lacks %s: %s", permission,
				explain.Some(accounts))
		}
		if len(accounts) == 0 {
			continue
		}
		kind, known := in.cluster.Kinds().ByResource(target)
		lists := in.listsFor(accounts[0], target, func(role snapshot.BoundRole) bool {
			return role.Namespace == "" || kind.Namespaced || !known
		})
		if matched = matched || len(lists) > 0; !in.gives(accounts[0], permission, lists) {
			want.lists = append(want.lists, lists...)
		}
	}
	if !matched {
		return want, fmt.Errorf("no role in the project is one that %s could go in", permission)
	}
	return want, nil
}

// gives reports whether the account has the permission wherever the lists are bound.
func (in *install) gives(account access.Account, permission v1alpha1.Permission, lists []*ruleList) bool {
	return !slices.ContainsFunc(in.cluster.Roles(account), func(role snapshot.BoundRole) bool {
		written := in.lists[role.Place]
		if len(written) == 0 || !slices.Contains(lists, written[min(role.Entry, len(written)-1)]) {
			return false
		}
		request := access.Finalize(permission.Target(), role.Namespace)
		if permission.Verb == v1alpha1.VerbDelete {
			request = access.Delete(permission.Target(), role.Namespace, "")
		}
		return !in.cluster.Access().Allows(account, request)
	})
}

// accountsLike returns the accounts that could be the refused one. It takes those with a rule on the resource or,
// failing that, with a like name, and of several those whose name is closest.
func (in *install) accountsLike(refused access.Account, target v1alpha1.GroupResource) []access.Account {
	const similarName, sameName = 1, 2
	var best []access.Account
	bestScore := 0
	for _, account := range in.cluster.Accounts() {
		likeness, closeness := 0, unrelated
		switch {
		case refused.Name == "":
		case account.Name == refused.Name:
			likeness = sameName
		// Kustomize and Helm put a prefix before the name.
		case strings.HasSuffix(refused.Name, "-"+account.Name), strings.HasSuffix(account.Name, "-"+refused.Name):
			likeness = similarName
		}
		for _, role := range in.cluster.Roles(account) {
			for _, rule := range role.Rules {
				closeness = max(closeness, relevance(rule, target))
			}
		}
		if closeness < namesResource {
			closeness = unrelated
		}
		// A made-up account gives way to a real one.
		score := likeness*100 + closeness*10
		if score > 0 && in.cluster.UnboundRole(account) == "" {
			score++
		}
		switch {
		case score == 0 || len(in.cluster.Roles(account)) == 0:
		case score > bestScore:
			best, bestScore = []access.Account{account}, score
		case score == bestScore:
			best = append(best, account)
		}
	}
	return best
}

// Resource returns the one resource in the project's rules that has a kind's name, whose group may be unknown.
func (p *Project) Resource(kind string, guess v1alpha1.GroupResource) (v1alpha1.GroupResource, bool) {
	var found []v1alpha1.GroupResource
	for _, in := range p.installs {
		known := in.cluster.Kinds()
		for _, k := range slices.Concat(known.Spelled(strings.ToLower(kind)), known.Spelled(guess.Resource)) {
			if (guess.Group == "" || guess.Group == k.Group) && !slices.Contains(found, k.GroupResource) {
				found = append(found, k.GroupResource)
			}
		}
	}
	if len(found) != 1 {
		return v1alpha1.GroupResource{}, false
	}
	return found[0], true
}
