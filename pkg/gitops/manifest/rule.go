package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"
)

const kindCSV = "ClusterServiceVersion"

// RuleList names a list of RBAC rules as its file has it, before kustomize changes any name.
type RuleList struct {
	// Kind is Role, ClusterRole or ClusterServiceVersion.
	Kind, Name string
	// Namespace counts only where the file has several objects of that kind and name.
	Namespace string
	// Account is the serviceAccountName of a ClusterServiceVersion's entry. Of several entries, the first is meant.
	Account string
	// ClusterWide picks that entry from clusterPermissions instead of permissions.
	ClusterWide bool
}

// AddRule returns a YAML file with one more rule, in the style of its neighbours. It only inserts: every byte of the
// file stays. It fails for a template, an encrypted file, and a list that an alias shares with another object.
func AddRule(content []byte, to RuleList, added rbacv1.PolicyRule) ([]byte, error) {
	return addRuleBefore(content, to, added, 0)
}

// addRuleBefore is AddRule with the given number of existing rules after the new one.
func addRuleBefore(content []byte, to RuleList, added rbacv1.PolicyRule, following int) ([]byte, error) {
	var item yaml.Node
	at, err := locate(content, to)
	if err == nil {
		err = item.Encode(rule{added.APIGroups, added.Resources, added.ResourceNames, added.NonResourceURLs, added.Verbs})
	}
	if err == nil {
		at.following = following
		content, err = addToList(content, at, "rules", &item)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot add a rule to the %s %q: %w", to.Kind, to.Name, err)
	}
	return content, nil
}

func locate(content []byte, list RuleList) (place, error) {
	var named, inNamespace []place
	index := 0
	for document, err := range documents(content) {
		if err == nil {
			err = checkPlain(document)
		}
		if err != nil {
			return place{}, err
		}
		for item, object := range objectsIn(document) {
			if scalar(object, "kind") != list.Kind || scalar(descend(object, "metadata"), "name") != list.Name {
				continue
			}
			at := place{document: index, item: item}
			if list.Kind == kindCSV {
				if at.permissions, at.entry = entryOf(object, list); at.entry < 0 {
					return place{}, fmt.Errorf("its %s have no entry for %q", at.permissions, list.Account)
				}
			}
			named = append(named, at)
			if scalar(descend(object, "metadata"), "namespace") == list.Namespace {
				inNamespace = append(inNamespace, at)
			}
		}
		index++
	}
	if len(inNamespace) == 1 {
		return inNamespace[0], nil
	}
	if len(named) != 1 {
		return place{}, fmt.Errorf("the file defines it %d times", len(named))
	}
	return named[0], nil
}

// entryOf returns the name of a ClusterServiceVersion's list of permissions, and the account's index in it or -1.
func entryOf(csv *yaml.Node, list RuleList) (permissions string, entry int) {
	permissions = "permissions"
	if list.ClusterWide {
		permissions = "clusterPermissions"
	}
	return permissions, slices.IndexFunc(descend(csv, "spec", "install", "spec", permissions).Content,
		func(entry *yaml.Node) bool { return scalar(entry, "serviceAccountName") == list.Account })
}

// checkPlain returns an error for a document that another tool must turn into YAML first.
func checkPlain(document *yaml.Node) error {
	if sops, _ := field(document, "sops"); sops != nil {
		return errors.New("it is encrypted")
	}
	for _, object := range objectsIn(document) {
		if isTemplate(object, isRBAC(scalar(object, "apiVersion"))) {
			return errors.New("it is a template")
		}
	}
	return nil
}

// isTemplate finds the {{ actions }} that happen to be valid YAML. Unquoted, one parses as a mapping whose key is a
// mapping. Quoted, it counts only in RBAC, since alerts and ConfigMaps hold such text of their own.
func isTemplate(node *yaml.Node, inRBAC bool) bool {
	bare := node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
	return bare || (inRBAC && strings.Contains(node.Value, "{{")) ||
		slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return isTemplate(child, inRBAC) })
}
