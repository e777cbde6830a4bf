// Package manifest finds RBAC among a repository's files, and works out the smallest change that
// adds a permission.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"
)

// Index is the plain-YAML RBAC of one commit, and the kustomizations that may move it.
type Index struct {
	read            func(path string) ([]byte, error)
	roles, bindings []*object
	// kustomizations are keyed by their directory.
	kustomizations map[string]*kustomization
	// includers holds the kustomizations that list a file or a directory.
	includers map[string][]*kustomization
}

// object is a role or a binding.
type object struct {
	file  string
	place place

	Kind     string
	Metadata struct {
		Name, Namespace string
		Labels          map[string]string
	}
	Rules           []rule
	AggregationRule *struct{} `yaml:"aggregationRule"`
	RoleRef         struct {
		Kind, Name string
	} `yaml:"roleRef"`
	Subjects []struct {
		Kind, Name, Namespace string
	}
}

// rule is rbacv1.PolicyRule with the tags that this parser reads.
type rule struct {
	APIGroups     []string `yaml:"apiGroups"`
	Resources     []string `yaml:"resources"`
	ResourceNames []string `yaml:"resourceNames,omitempty"`
	Verbs         []string `yaml:"verbs"`
}

// NewIndex reads the files with read, whose errors are those of repository.Snapshot.
func NewIndex(paths []string, read func(path string) ([]byte, error)) (*Index, error) {
	x := &Index{read: read, kustomizations: map[string]*kustomization{}, includers: map[string][]*kustomization{}}
	var templates []string
	for _, name := range paths {
		if path.Base(name) == "Chart.yaml" {
			templates = append(templates, path.Join(path.Dir(name), "templates")+"/")
		}
	}
	for _, name := range paths {
		isKustomization := slices.Contains(kustomizationNames, path.Base(name))
		isYAML := slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(name)))
		if (!isYAML && !isKustomization) || slices.ContainsFunc(templates, func(dir string) bool { return strings.HasPrefix(name, dir) }) {
			continue
		}
		content, err := read(name)
		switch {
		case errors.Is(err, errors.ErrUnsupported):
		case err != nil:
			return nil, fmt.Errorf("reading %s: %w", name, err)
		case isKustomization:
			x.addKustomization(name, content)
		case bytes.Contains(content, []byte(rbacv1.GroupName)):
			objects, _ := parseRBAC(name, content) // what cannot be parsed is left alone
			for _, o := range objects {
				if strings.HasSuffix(o.Kind, "Binding") {
					x.bindings = append(x.bindings, o)
				} else {
					x.roles = append(x.roles, o)
				}
			}
		}
	}
	return x, nil
}

// parseRBAC returns a file's roles and bindings, or an error unless all of it is plain YAML.
func parseRBAC(file string, content []byte) (objects []*object, err error) {
	index := 0
	for document, err := range documents(content) {
		if err != nil {
			return nil, err
		}
		if err := checkPlain(document); err != nil {
			return nil, err
		}
		for item, node := range objectsIn(document) {
			if !strings.HasPrefix(scalar(node, "apiVersion"), rbacv1.GroupName+"/") {
				continue
			}
			o := &object{file: file, place: place{document: index, item: item}}
			if err := node.Decode(o); err != nil {
				return nil, err
			}
			objects = append(objects, o)
		}
		index++
	}
	return objects, nil
}

// isTemplate finds the {{ actions }} that happen to be YAML: bare, one is a mapping with a mapping for
// its key. Quoted, it counts only in RBAC, since alerts and ConfigMaps hold such text of their own.
func isTemplate(node *yaml.Node, isRBAC bool) bool {
	bare := node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
	return bare || (isRBAC && strings.Contains(node.Value, "{{")) ||
		slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return isTemplate(child, isRBAC) })
}
