package project

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/scan"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

// Finding is a prediction, with annotations that say where its rule is missing.
type Finding struct {
	v1alpha1.Remediation
	// Silenced is true if a comment says that it is false.
	Silenced bool
	// MissingRoles are bound to the account too, but not in the project.
	MissingRoles []string

	lists []*ruleList
}

// Predict returns the findings of every install that are at least as likely as least, likeliest first.
func (p *Project) Predict(least scan.Likelihood) []Finding {
	var findings []Finding
	seen := map[string]bool{}
	for _, in := range p.installs {
		for _, prediction := range scan.Predict(in.cluster, least) {
			spec := prediction.Spec
			f := Finding{Remediation: prediction, MissingRoles: in.cluster.MissingRoles(spec.ServiceAccount)}
			f.lists = in.listsFor(spec.ServiceAccount, spec.Permission.Target(), func(role snapshot.BoundRole) bool {
				return role.Namespace == "" || role.Namespace == spec.Namespace
			})
			if len(f.lists) > 0 {
				place := f.lists[0].placeOf(spec.Permission.Target())
				f.Annotations[scan.FileAnnotation] = place.File
				f.Annotations[scan.LineAnnotation] = strconv.Itoa(place.Line)
			}
			f.Silenced = p.isSilenced(f)
			if key := f.Name + " " + scan.Where(&f.Remediation); !seen[key] {
				findings, seen[key] = append(findings, f), true
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return scan.ByLikelihood(a.Remediation, b.Remediation) })
	return findings
}

func (p *Project) isSilenced(f Finding) bool {
	var silenced []Silence
	for _, list := range f.lists {
		silenced = append(silenced, list.silenced...)
	}
	// controller-gen drops a comment in the role that it writes, so one may stand beside the markers.
	for _, file := range p.goFiles {
		silenced = append(silenced, file.silenced...)
	}
	return slices.ContainsFunc(silenced, func(s Silence) bool { return s.Covers(f.Spec) })
}

// listsFor returns the list in which a rule on the resource belongs, and any copies of it. Of the account's roles
// for which reaches is true, it takes the one most relevant to the resource, and of several the longest.
func (in *install) listsFor(
	account access.Account, target v1alpha1.GroupResource, reaches func(snapshot.BoundRole) bool,
) []*ruleList {
	type choice struct {
		list             *ruleList
		relevance, rules int
	}
	var choices []choice
	for _, role := range in.cluster.Roles(account) {
		if lists := in.lists[role.Place]; len(lists) > 0 && reaches(role) {
			// A ClusterServiceVersion in JSON has one list, which stands for all.
			c := choice{list: lists[min(role.Entry, len(lists)-1)], rules: len(role.Rules)}
			for _, rule := range role.Rules {
				c.relevance = max(c.relevance, relevance(rule, target))
			}
			choices = append(choices, c)
		}
	}
	slices.SortStableFunc(choices, func(a, b choice) int { return cmp.Or(b.relevance-a.relevance, b.rules-a.rules) })
	var found []*ruleList
	for _, c := range choices {
		if c.list.address == choices[0].list.address && !slices.Contains(found, c.list) {
			found = append(found, c.list)
		}
	}
	return found
}
