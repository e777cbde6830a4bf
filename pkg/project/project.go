// Package project reads the RBAC in an operator's source: plain manifests, kustomizations, OLM bundles,
// Helm charts and kubebuilder markers. It says where a permission is missing, and adds it there.
package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
	"github.com/ownerfix/ownerfix/pkg/source/files"
)

// Project is what some files and directories hold.
type Project struct {
	// Unchecked holds the charts, and the kustomizations that could not be built.
	Unchecked []Unchecked

	installs []*install
	charts   []*chart
	goFiles  []*goFile
	objects  int
}

// Unchecked says why a part of a project could not be checked, and what to run instead.
type Unchecked struct {
	// Named is true for a path that the caller gave, rather than one that was found below it.
	Named   bool
	Message string
}

// install is one way to install the operator: a kustomization, a bundle, or the plain manifests. Each is
// judged alone, so that a right rule in one does not hide a missing rule in another.
type install struct {
	builder *snapshot.Builder
	cluster *snapshot.Snapshot
	// lists holds the rules as they are written, for each object that has some.
	lists map[snapshot.Place][]*ruleList
}

// loader is one run of Load.
type loader struct {
	*Project
	layout
	namespace string
	// built holds the absolute names of the files that a kustomization has read.
	built map[string]bool
}

// Load reads files, directories and files.Stdin. It sets the reader's Located and Skip. namespace is for the
// manifests that name none, and may be empty.
func Load(ctx context.Context, reader files.Reader, namespace string, paths []string) (*Project, error) {
	l := &loader{Project: &Project{}, namespace: namespace, built: map[string]bool{}}
	for _, path := range paths {
		l.inspect(path)
	}
	for _, dir := range l.chartDirs {
		l.charts = append(l.charts, readChart(dir.path))
		l.Unchecked = append(l.Unchecked, Unchecked{Named: dir.named, Message: renderAdvice(dir.path)})
	}
	for _, name := range l.goFileNames {
		if file, err := readGoFile(name); err != nil {
			reader.Warn("skipped " + err.Error())
		} else if len(file.markers)+len(file.silenced) > 0 {
			l.goFiles = append(l.goFiles, file)
		}
	}
	builds, err := l.buildAll(ctx)
	if err != nil {
		return nil, err
	}
	// Every install exists before any object is added, since some objects go to all.
	for range builds {
		l.newInstall()
	}
	byDir := map[string]*install{}
	for _, dir := range l.bundleDirs {
		byDir[dir] = l.newInstall()
	}
	plain := l.newInstall()
	for i, b := range builds {
		if err := l.addBuild(l.installs[i], b); err != nil {
			return nil, err
		}
	}

	reader.Skip = func(path string, entry fs.DirEntry) bool { return !l.isManifest(path, entry) }
	reader.Located = func(object *unstructured.Unstructured, origin files.Origin) error {
		own := plain
		if bundle := byDir[filepath.Dir(origin.File)]; bundle != nil {
			own = bundle
		} else if !l.isFound(origin.File) {
			own = nil // a file that is named beside a kustomization or a bundle adds to it
		}
		return l.add(own, object, l.listsOf(object, origin))
	}
	if rest := slices.DeleteFunc(slices.Clone(paths), l.needsNoReading); len(rest) > 0 {
		if err := reader.ReadAll(ctx, rest); err != nil {
			return nil, err
		}
	}
	if len(l.installs) > 1 && !l.foundPlain {
		l.installs = l.installs[:len(l.installs)-1]
	}
	for _, in := range l.installs {
		in.builder.OnePartOfMany = len(l.installs) > 1
		in.cluster, in.builder = in.builder.Build(), nil
	}
	return l.Project, nil
}

func newInstall(namespace string) *install {
	return &install{
		builder: &snapshot.Builder{Namespace: namespace, CheckUnboundRoles: true},
		lists:   map[snapshot.Place][]*ruleList{},
	}
}

func (l *loader) newInstall() *install {
	l.installs = append(l.installs, newInstall(l.namespace))
	return l.installs[len(l.installs)-1]
}

// add gives an object to its install or, if it has none, to all. A definition of a kind holds for all too.
func (l *loader) add(own *install, object *unstructured.Unstructured, lists []*ruleList) error {
	l.objects++
	l.foundPlain = l.foundPlain || own == l.installs[len(l.installs)-1]
	for _, in := range l.installs {
		if in == own || own == nil || object.GetKind() == "CustomResourceDefinition" {
			if err := in.add(object, lists); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *install) add(object *unstructured.Unstructured, lists []*ruleList) error {
	var place snapshot.Place
	if len(lists) > 0 {
		place = lists[0].Place
		// The roles of a JSON list can all be on one line.
		for in.lists[place] != nil {
			place.Line++
		}
		in.lists[place] = lists
	}
	return in.builder.AddAt(object, place)
}

// Check returns an error if the project has no role that could be checked, or a path that was named could not be.
// Without one, a broken pipeline would pass for a clean scan.
func (p *Project) Check(paths string) error {
	var causes []error
	checked := slices.ContainsFunc(p.installs, func(in *install) bool {
		return slices.ContainsFunc(in.cluster.Accounts(), func(a access.Account) bool {
			return len(in.cluster.Roles(a)) > 0
		})
	})
	for _, part := range p.Unchecked {
		if part.Named || !checked {
			causes = append(causes, errors.New(part.Message))
		}
	}
	switch {
	case checked || len(causes) > 0:
		return errors.Join(causes...)
	case p.objects == 0:
		return fmt.Errorf("%s: there are no Kubernetes objects to scan", paths)
	default:
		return fmt.Errorf("%s: nothing could be checked, since no role of a ServiceAccount is among the objects; "+
			"add the operator's Roles and ClusterRoles, or its ClusterServiceVersion", paths)
	}
}
