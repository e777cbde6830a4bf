package project

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/gitops/kustomize"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
	"github.com/ownerfix/ownerfix/pkg/source/files"
)

// build is a kustomization's objects, and the files that they were made from.
type build struct {
	foundDir
	// top is the directory that the names in resources and in read start from: the repository's, or the root.
	top       string
	resources []kustomize.Resource
	read      map[string][]byte
	err       error
}

// buildAll returns the builds of the kustomizations that no other includes. The files of one that cannot be
// built are left to be read as they stand.
func (l *loader) buildAll(ctx context.Context) ([]*build, error) {
	var all, outermost []*build
	for _, dir := range outermostFirst(l.kustomizations) {
		b := &build{foundDir: dir, top: nearest(dir.path, ".git"), read: map[string][]byte{}}
		if slices.ContainsFunc(all, b.isPartOf) {
			continue
		}
		if b.run(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		all = append(all, b)
	}
	for _, b := range all {
		switch {
		case slices.ContainsFunc(all, b.isPartOf), b.err != nil && b.isComponent():
		case b.err != nil:
			l.Unchecked = append(l.Unchecked, Unchecked{Named: b.named, Message: fmt.Sprintf(
				"%s could not be built (%v). To check it: oc kustomize %s | oc ownerfix scan -",
				b.path, b.err, shellWord(b.path))})
		default:
			outermost = append(outermost, b)
			for name := range b.read {
				l.built[filepath.Join(b.top, name)] = true
			}
		}
	}
	return outermost, nil
}

// outermostFirst puts the kustomizations that others list last, since most of those then need no build.
func outermostFirst(dirs []foundDir) []foundDir {
	listed := map[string]int{}
	for _, dir := range dirs {
		var kustomization struct{ Resources, Bases, Components []string }
		content, _ := readFile(dir.file)
		_ = yaml.Unmarshal(content, &kustomization) // the build says what is wrong with it
		for _, entry := range slices.Concat(kustomization.Resources, kustomization.Bases, kustomization.Components) {
			listed[filepath.Join(dir.path, entry)] = 1
		}
	}
	return slices.SortedStableFunc(slices.Values(dirs), func(a, b foundDir) int { return listed[a.path] - listed[b.path] })
}

func (b *build) run(ctx context.Context) {
	dir, _ := filepath.Rel(b.top, absolute(b.path)) // top is above it
	b.resources, b.err = kustomize.Build(ctx, func(name string) ([]byte, error) {
		content, err := readFile(filepath.Join(b.top, name))
		if err == nil {
			b.read[name] = content
		}
		return content, err
	}, filepath.ToSlash(dir))
}

// readFile reads a regular file that is within the limit.
func readFile(name string) ([]byte, error) {
	switch info, err := os.Stat(name); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > files.MaxDocumentBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, files.MaxDocumentBytes>>20)
	}
	return os.ReadFile(name) //nolint:gosec // reading the user's files is the job
}

// kustomizationIn returns the kustomization of a directory, if this build has read it.
func (b *build) kustomizationIn(dir string) []byte {
	dir = absolute(dir)
	for name, content := range b.read {
		if kustomize.IsKustomization(name) && filepath.Dir(filepath.Join(b.top, name)) == dir {
			return content
		}
	}
	return nil
}

func (b *build) isPartOf(other *build) bool {
	return other != b && other.err == nil && other.kustomizationIn(b.path) != nil
}

// isComponent reports whether the directory is meant to be included only.
func (b *build) isComponent() bool {
	var typed struct{ Kind string }
	return yaml.Unmarshal(b.kustomizationIn(b.path), &typed) == nil && typed.Kind == "Component"
}

// shown returns a file's name as the caller would write it.
func (b *build) shown(name string) string {
	relative, _ := filepath.Rel(absolute(b.path), filepath.Join(b.top, name)) // both are absolute
	return filepath.Join(b.path, relative)
}

func (l *loader) addBuild(in *install, b *build) error {
	written := map[string][]*definition{}
	for name, content := range b.read {
		written[name] = definitionsInFile(b.shown(name), content)
	}
	for _, resource := range b.resources {
		object := &unstructured.Unstructured{}
		err := object.UnmarshalJSON(resource.JSON)
		if err == nil {
			err = l.add(in, object, b.listsOf(resource, written))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", b.path, err)
		}
	}
	return nil
}

// listsOf returns where a built object's rules are written: in its own file, unless a patch replaces them.
func (b *build) listsOf(resource kustomize.Resource, written map[string][]*definition) []*ruleList {
	if !hasRules(resource.Kind) || resource.File == "" {
		return nil
	}
	var built struct{ Rules []rbacv1.PolicyRule }
	_ = yaml.Unmarshal(resource.JSON, &built) // the builder reports malformed rules
	hasBuiltRules := func(d *definition) bool {
		return len(d.lists) == 1 && reflect.DeepEqual(d.lists[0].policyRules(), built.Rules)
	}
	for _, file := range append([]string{resource.File}, slices.Sorted(maps.Keys(written))...) {
		for _, d := range written[file] {
			if d.kind == resource.Kind && (d.name == resource.NameInFile || d.name == resource.Name) && hasBuiltRules(d) {
				return d.lists
			}
		}
	}
	// A patch may have changed its kind or its name.
	own := written[resource.File]
	if i := slices.IndexFunc(own, hasBuiltRules); i >= 0 {
		return own[i].lists
	}
	if d := findDefinition(own, resource.Kind, resource.NameInFile, resource.Namespace); d != nil {
		return d.lists
	}
	return []*ruleList{{Place: snapshot.Place{File: b.shown(resource.File), Line: 1}}}
}
