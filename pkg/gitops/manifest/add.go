package manifest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// home is a place for the request's own file.
type home struct {
	file string
	// lister is the directory of the kustomization that is to list it, or "".
	lister string
	// private is true for a directory of the file's own, which only the lister includes.
	private bool
}

// homes returns the places to try. The first is in the directory for new files. Where that is not this cluster's
// alone, a directory below it can be, if this cluster's kustomization is another one and includes it.
func (d *draft) homes() []home {
	name := Name(d.request.Account, d.request.Permission)
	usual := home{file: path.Join(d.site.Dir, name+".yaml"), lister: d.nearest(d.site.Dir)}
	if d.kustomizations[d.own.dir] == nil {
		if !isWithin(usual.lister, d.own.dir) {
			usual.lister = ""
		}
		return []home{usual}
	}
	private := home{path.Join(d.site.Dir, d.site.Cluster+"-"+name, name+".yaml"), d.own.dir, true}
	switch {
	case slices.Contains(d.rbacFiles, private.file):
		return []home{private}
	case usual.lister == d.own.dir:
		return []home{usual}
	default:
		return []home{usual, private}
	}
}

// addFile gives the scopes that are left a role and a binding each. If no home takes them all, it gives those that
// a kustomization which sets a namespace, or which clusters share, can take: the ones that it has objects in.
func (d *draft) addFile(ctx context.Context) error {
	obstacle := d.addScopes(ctx, d.change.Left)
	var used, unused []string
	for _, scope := range d.change.Left {
		if scope == "" || d.views[d.own].used.Has(scope) {
			used = append(used, scope)
		} else {
			unused = append(unused, scope)
		}
	}
	if len(unused) == 0 || len(d.change.Left) == 1 {
		return obstacle
	}
	// Several Roles that are moved into one namespace only collide. One alone shows where it goes.
	_, _, alone := d.tryHome(ctx, d.homes()[0], unused[:1])
	if len(used) > 0 {
		obstacle = cmp.Or(obstacle, d.addScopes(ctx, used))
	}
	return cmp.Or(alone, obstacle)
}

// addScopes accepts the first home that is good, or returns what is wrong with the first.
func (d *draft) addScopes(ctx context.Context, scopes []string) (obstacle error) {
	for _, h := range d.homes() {
		changed, shown, err := d.tryHome(ctx, h, scopes)
		if err == nil {
			d.accept(changed, shown)
			d.change.Added, d.change.Unlisted = h.file, d.isPlain(d.own)
			return nil
		}
		obstacle = cmp.Or(obstacle, err)
	}
	return obstacle
}

// tryHome returns the edits with the file in a home, if they are proved good and give all of the scopes.
func (d *draft) tryHome(ctx context.Context, h home, scopes []string) (changed edits, shown proof, err error) {
	changed, allowed, err := d.write(h, scopes)
	if err != nil {
		return nil, shown, fmt.Errorf("%s cannot be extended: %w", h.file, err)
	}
	if changed, err = d.list(h, changed); err != nil {
		return nil, shown, err
	}
	if shown, err = d.prove(ctx, allowed, changed, d.patchedFiles); err != nil {
		return nil, shown, err
	}
	if slices.ContainsFunc(d.request.lacking(shown.own), func(scope string) bool { return slices.Contains(scopes, scope) }) {
		return nil, shown, fmt.Errorf("what is added to %s does not arrive in %s", h.file, d.own)
	}
	return changed, shown, d.checkSharing(ctx, h, scopes)
}

// write returns the edits with a role and a binding for each scope in the home's file. It also returns the request
// widened to what the file gives already, unless that is ruled out: it was merged earlier, and arrives now if nothing
// has listed the file.
func (d *draft) write(h home, scopes []string) (_ edits, allowed Request, err error) {
	content, err := d.read(h.file)
	if errors.Is(err, fs.ErrNotExist) {
		content = fmt.Appendf(nil, "# Lets %s %s.\n", d.request.Account, d.request.Permission)
	} else if err != nil {
		return nil, allowed, err
	}
	objects, err := parseRBAC(h.file, content)
	if err != nil {
		return nil, allowed, err
	}
	allowed, roles := d.request, map[string]*object{}
	allowed.Scopes = maps.Clone(allowed.Scopes)
	for _, o := range objects {
		if scope := o.Metadata.Namespace; o.isAdded() && !o.isBinding() {
			roles[scope] = o
			if d.request.isRuledOut(scope) {
				continue
			}
			for _, r := range o.Rules {
				allowed.Scopes[scope] = slices.Concat(allowed.Scopes[scope], r.ResourceNames)
			}
		}
	}

	edited := content
	for _, scope := range scopes {
		if role := roles[scope]; role == nil {
			edited, err = d.appendGrant(edited, scope)
		} else if rule, isLacking := d.request.ruleFor(role, scope); isLacking {
			edited, err = AddRule(edited, RuleList{Kind: role.Kind, Name: role.nameInFile, Namespace: scope}, rule)
		}
		if err != nil {
			return nil, allowed, err
		}
	}
	if bytes.Equal(edited, content) {
		return d.change.Files, allowed, nil
	}
	return edits(d.change.Files).with(h.file, edited), allowed, nil
}

func (d *draft) appendGrant(content []byte, scope string) ([]byte, error) {
	spec := v1alpha1.RemediationSpec{ServiceAccount: d.request.Account, Namespace: scope, Permission: d.request.Permission}
	spec.Permission.ResourceNames = d.request.Scopes[scope]
	meta := metav1.ObjectMeta{Name: namePrefix + Name(d.request.Account, d.request.Permission)}
	if d.site.Cluster != "" {
		meta.Annotations = map[string]string{clusterAnnotation: d.site.Cluster}
	}
	var added []byte
	if len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")) {
		added = []byte("\n")
	}
	role, binding := grant.Objects(spec, meta)
	for _, object := range []metav1.Object{role, binding} {
		document, err := kubeyaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		added = append(append(added, "---\n"...), document...)
	}
	return append(slices.Clip(content), bytes.ReplaceAll(added, []byte("\n"), lineEnd(content))...), nil
}

// list has the home's kustomization name the file, unless one does.
func (d *draft) list(h home, changed edits) (edits, error) {
	entry := h.file
	if h.private {
		if entry = path.Dir(h.file); d.kustomizations[entry] == nil {
			changed = changed.with(path.Join(entry, "kustomization.yaml"), fmt.Appendf(nil,
				"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n- %s\n", path.Base(h.file)))
		}
	}
	if h.lister == "" || len(d.listers[entry]) > 0 {
		return changed, nil
	}
	file := d.kustomizations[h.lister].file
	content, err := d.read(file)
	if err == nil {
		item := &yaml.Node{Kind: yaml.ScalarNode, Value: relative(h.lister, entry)}
		content, err = addToList(content, place{following: d.request.Crowded[file]}, "resources", item)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot list the new file: %w", file, err)
	}
	return changed.with(file, content), nil
}

// checkSharing refuses a Role that another cluster would get too, unless that cluster is seen to have its namespace.
// A Role in a namespace that a cluster lacks fails each of its syncs.
func (d *draft) checkSharing(ctx context.Context, h home, scopes []string) error {
	sharers := map[string]target{}
	if targets := d.reached([]string{h.file, cmp.Or(h.lister, h.file)}); len(targets) > 1 {
		for _, t := range slices.DeleteFunc(targets, d.isOwn) {
			sharers[t.String()] = t
		}
	}
	if cluster := d.otherCluster(path.Dir(h.file)); cluster != "" {
		sharers["the cluster "+cluster] = d.own
	}
	for _, sharer := range slices.Sorted(maps.Keys(sharers)) {
		v, err := d.current(ctx, sharers[sharer])
		if err != nil {
			return err
		}
		for _, scope := range scopes {
			if scope != "" && !v.used.Has(scope) {
				return fmt.Errorf("%s is shared with %s, which may lack the namespace %s", path.Dir(h.file), sharer, scope)
			}
		}
	}
	return nil
}
