package manifest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// maxPatches bounds the roles that one change tries, since each try builds all that the role reaches.
const maxPatches = 8

// Site says where a cluster stands in a repository. Its directories are as CleanDir returns them.
type Site struct {
	// Dir is for new files.
	Dir string
	// Root is what the cluster applies. Empty, it is the nearest kustomization at or above Dir.
	Root string
	// Cluster marks the objects that a change adds.
	Cluster string
	// Repository is the last part of the repository's URL, without ".git".
	Repository string
}

// Request asks for one account's permission in some namespaces.
type Request struct {
	Account v1alpha1.ServiceAccountReference
	// Permission has no resource names.
	Permission v1alpha1.Permission
	// Scopes maps each namespace, or "" for cluster-wide, to the resource names that a delete needs there.
	Scopes map[string][]string
	// RuledOut lists the scopes in which the permission was rejected, or was a wrong guess.
	RuledOut []string
	// OwnRoles are the cluster's, as access.Index.OwnRoles returns them.
	OwnRoles map[types.NamespacedName][]string
	// Dir is the clean path of the directory for new files. Only Index.Plan reads it.
	Dir string
	// Crowded counts the open pull requests that edit each file. Git merges insertions that are a line apart, so
	// this change keeps as many items away from the end of the file's list.
	Crowded map[string]int
}

// Change is what a request makes of the repository.
type Change struct {
	// Files holds the whole new content of each file that changes.
	Files map[string][]byte
	// Held lists the scopes in which the repository gives the permission already.
	Held []string
	// Patched are the roles that gain the rule.
	Patched []Patch
	// Added is the file that gives a role and a binding for each of the other scopes, or "".
	Added string
	// Unlisted is true when nothing in the repository is known to apply Added.
	Unlisted bool
	// Removed lists the namespaces whose Roles a removal takes out.
	Removed []string

	// Left lists the scopes for which no change is good, and Obstacle says why.
	Left     []string
	Obstacle string

	// Built names what this cluster applies. It is "" where the repository does not say.
	Built string
	// NotBuilt says why only the outline of that was built, or is "".
	NotBuilt string
	// Reaches names the other kustomizations that the change goes into. ReachesUnbuilt are those of them of which
	// only the outline was built.
	Reaches, ReachesUnbuilt []string
}

// Patch names a role that gains the rule.
type Patch struct{ Kind, Name, File string }

// Planner plans the changes for one cluster at one commit. It is not safe for concurrent use.
type Planner struct {
	*Index
	site     Site
	appliers []*applier
	own      target
	// views holds what each target applies at the commit.
	views map[target]*view
}

// For returns a cluster's planner.
func (x *Index) For(site Site) *Planner {
	p := &Planner{Index: x, site: site, appliers: x.appliersOf(site.Repository), views: map[target]*view{}}
	p.own = p.findOwnTarget()
	return p
}

// Held returns the request's scopes in which what this cluster applies gives the permission already.
func (p *Planner) Held(ctx context.Context, request Request) ([]string, error) {
	now, err := p.current(ctx, p.own)
	if err != nil {
		return nil, err
	}
	lacking := request.lacking(now)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(request.Scopes)), func(scope string) bool {
		return slices.Contains(lacking, scope)
	}), nil
}

// Plan returns the first change that the builds prove good: a rule in the account's own roles, and for the scopes
// that those leave, a file of ownerfix's own.
func (p *Planner) Plan(ctx context.Context, request Request) (*Change, error) {
	held, err := p.Held(ctx, request)
	if err != nil {
		return nil, err
	}
	now := p.views[p.own]
	d := &draft{Planner: p, request: request, change: &Change{Files: edits{}, Held: held, Left: request.lacking(now)}}
	if !p.isPlain(p.own) {
		d.change.Built = p.own.String()
	}
	if now.unbuilt != nil {
		d.change.NotBuilt = now.unbuilt.Error()
	} else {
		d.patchOwnRoles(ctx, now)
	}
	if len(d.change.Left) > 0 {
		if err := d.addFile(ctx); err != nil {
			d.change.Obstacle = fmt.Sprintf("No change is good, because %.600v. Set spec.git.path to a directory that this "+
				"cluster alone applies, and that is built without a namespace; spec.git.root names its kustomization.", err)
		}
	}
	return d.change, ctx.Err()
}

// draft is a change in the making. Its Left are the scopes that it has yet to give.
type draft struct {
	*Planner
	request Request
	change  *Change
	// patchedFiles define the account's own roles that it patches.
	patchedFiles []string
}

// accept makes the edits those of the change.
func (d *draft) accept(changed edits, shown proof) {
	d.change.Files, d.change.Left = changed, d.request.lacking(shown.own)
	d.change.Reaches, d.change.ReachesUnbuilt = shown.others, shown.unbuilt
}

// patchOwnRoles tries the roles that the cluster binds to the account alone, the likeliest home for the rule first.
func (d *draft) patchOwnRoles(ctx context.Context, now *view) {
	roles := slices.DeleteFunc(now.sortedRoles(), func(role *object) bool {
		return len(d.request.ownScopes(role.id())) == 0 || role.nameInFile == "" || isOwnFile(role.file) ||
			strings.Contains(role.Metadata.Name, "leader-elect")
	})
	resource := d.request.Permission.Target()
	slices.SortStableFunc(roles, func(a, b *object) int { return relevance(b.Rules, resource) - relevance(a.Rules, resource) })

	tries := 0
	for _, role := range roles {
		given := d.request.givenBy(now, role)
		_, isClusterWide := given[""]
		first := slices.IndexFunc(d.change.Left, func(scope string) bool { _, found := given[scope]; return found || isClusterWide })
		if first < 0 || tries == maxPatches {
			continue
		}
		rule, _ := d.request.ruleFor(role, d.change.Left[first])
		// This much of the proof needs no build.
		if d.request.checkRole(now, role, []rbacv1.PolicyRule{rule}) == nil {
			tries++
			d.tryPatch(ctx, role, rule)
		}
	}
}

// tryPatch keeps the rule if it is proved good, and arrives. An overlay may replace the role's rules.
func (d *draft) tryPatch(ctx context.Context, role *object, rule rbacv1.PolicyRule) {
	changed := edits(d.change.Files)
	content, err := changed.over(d.read)(role.file)
	if err == nil {
		list := RuleList{Kind: role.Kind, Name: role.nameInFile, Namespace: role.Metadata.Namespace}
		content, err = addRuleBefore(content, list, rule, d.request.Crowded[role.file])
	}
	if err != nil {
		return
	}
	changed, patched := changed.with(role.file, content), append(slices.Clone(d.patchedFiles), role.file)
	shown, err := d.prove(ctx, d.request, changed, patched)
	if err == nil && len(d.request.lacking(shown.own)) < len(d.change.Left) {
		d.accept(changed, shown)
		d.patchedFiles, d.change.Patched = patched, append(d.change.Patched, Patch{role.Kind, role.Metadata.Name, role.file})
	}
}

// relevance is highest for rules that name the resource, and next for those that name its group.
func relevance(rules []rule, resource v1alpha1.GroupResource) (score int) {
	for _, r := range rules {
		if slices.Contains(r.APIGroups, resource.Group) {
			score = max(score, 1)
			if slices.Contains(r.Resources, resource.Resource) {
				return 2
			}
		}
	}
	return score
}
