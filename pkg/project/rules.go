package project

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/manifest"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
	"github.com/ownerfix/ownerfix/pkg/source/files"
)

const kindCSV = "ClusterServiceVersion"

// definition is a role or a ClusterServiceVersion as a file has it.
type definition struct {
	kind, name, namespace string
	// lists has one list for a role, and for a ClusterServiceVersion those of snapshot.BoundRole's Entry.
	lists []*ruleList
}

// ruleList is a list of rules as a file has it.
type ruleList struct {
	// Place is where the list starts.
	snapshot.Place
	// address is how the editor finds it again.
	address manifest.RuleList
	rules   []placedRule
	// silenced holds what the comments in its document say not to report.
	silenced []Silence
	// template is the Helm template that it was rendered from, as the output names it, or "".
	template string
	// chart is the chart that the template is in, if that could be found.
	chart *chart
}

// placedRule is a rule, and the lines that it takes.
type placedRule struct {
	rbacv1.PolicyRule
	snapshot.Place
	lastLine, indent int
}

func (l *ruleList) policyRules() []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, rule := range l.rules {
		rules = append(rules, rule.PolicyRule)
	}
	return rules
}

// How closely a rule has to do with a resource.
const (
	unrelated = iota
	sameGroup
	namesResource
	watchesResource
)

func relevance(rule rbacv1.PolicyRule, target v1alpha1.GroupResource) int {
	switch {
	case !listsAny(rule.APIGroups, target.Group):
		return unrelated
	case !listsAny(rule.Resources, target.Resource):
		return sameGroup
	case !listsAny(rule.Verbs, "list", "watch"):
		return namesResource
	default:
		return watchesResource
	}
}

func listsAny(values []string, wanted ...string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return value == "*" || slices.Contains(wanted, value) })
}

// closest returns the first of the rules that has most to do with a resource. There must be one.
func closest(rules []placedRule, target v1alpha1.GroupResource) placedRule {
	return slices.MaxFunc(rules, func(a, b placedRule) int {
		return relevance(a.PolicyRule, target) - relevance(b.PolicyRule, target)
	})
}

// placeOf returns where a person should look for the list's rule on a resource.
func (l *ruleList) placeOf(target v1alpha1.GroupResource) snapshot.Place {
	if rules := l.chart.rulesFor(l.template, target); len(rules) > 0 {
		return closest(rules, target).Place
	}
	if len(l.rules) == 0 {
		return l.Place
	}
	return closest(l.rules, target).Place
}

func hasRules(kind string) bool { return kind == "Role" || kind == "ClusterRole" || kind == kindCSV }

// listsOf returns the rules of an object that was read from a file.
func (l *loader) listsOf(object *unstructured.Unstructured, origin files.Origin) []*ruleList {
	if !hasRules(object.GetKind()) {
		return nil
	}
	start := snapshot.Place{File: origin.File, Line: origin.Line}
	d := findDefinition(definitionsIn(start, origin.Text), object.GetKind(), object.GetName(), object.GetNamespace())
	if d == nil {
		return []*ruleList{{Place: start, address: manifest.RuleList{Kind: object.GetKind(), Name: object.GetName()}}}
	}
	if m := renderedFrom.FindSubmatch(origin.Text); m != nil {
		for _, list := range d.lists {
			list.template, list.chart = string(m[1]), l.findChart(string(m[1]))
		}
	}
	return d.lists
}

func findDefinition(all []*definition, kind, name, namespace string) (found *definition) {
	for _, d := range all {
		if d.kind == kind && d.name == name && (found == nil || d.namespace == namespace) {
			found = d
		}
	}
	return found
}

var (
	documentStart = regexp.MustCompile(`(?m)^---`)
	// mayHaveRules saves parsing the definitions of kinds, which are most of a project's YAML.
	mayHaveRules = regexp.MustCompile(`kind["']? *: *["']?(?:(?:Cluster)?Role|` + kindCSV + `)\b`)
)

func definitionsInFile(file string, content []byte) []*definition {
	var found []*definition
	start := snapshot.Place{File: file, Line: 1}
	for _, document := range documentStart.Split(string(content), -1) {
		found = append(found, definitionsIn(start, []byte(document))...)
		start.Line += bytes.Count([]byte(document), []byte("\n"))
	}
	return found
}

// definitionsIn returns the roles and ClusterServiceVersions in one document, or none if it is malformed.
func definitionsIn(start snapshot.Place, document []byte) []*definition {
	var root yaml.Node
	if !mayHaveRules.Match(document) || yaml.Unmarshal(document, &root) != nil {
		return nil
	}
	var found []*definition
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		if hasRules(valueAt(node, "kind").Value) {
			found = append(found, readDefinition(start, node))
			return
		}
		if node.Kind == yaml.MappingNode {
			node = valueAt(node, "items")
		}
		for _, item := range node.Content {
			visit(item)
		}
	}
	visit(&root)
	for _, d := range found {
		for _, list := range d.lists {
			list.silenced = silencedIn(start.Line, document, list.rules)
		}
	}
	return found
}

func readDefinition(start snapshot.Place, object *yaml.Node) *definition {
	d := &definition{
		kind: valueAt(object, "kind").Value,
		name: valueAt(object, "metadata", "name").Value, namespace: valueAt(object, "metadata", "namespace").Value,
	}
	add := func(holder *yaml.Node, account string, clusterWide bool) {
		list := &ruleList{
			Place: snapshot.Place{File: start.File, Line: start.Line + holder.Line - 1},
			address: manifest.RuleList{
				Kind: d.kind, Name: d.name, Namespace: d.namespace, Account: account, ClusterWide: clusterWide,
			},
		}
		for _, node := range valueAt(holder, "rules").Content {
			list.rules = append(list.rules, readRule(start, node))
		}
		d.lists = append(d.lists, list)
	}
	if d.kind != kindCSV {
		add(object, "", false)
		return d
	}
	for _, permissions := range []string{"permissions", "clusterPermissions"} {
		for _, entry := range valueAt(object, "spec", "install", "spec", permissions).Content {
			add(entry, valueAt(entry, "serviceAccountName").Value, permissions == "clusterPermissions")
		}
	}
	return d
}

func readRule(start snapshot.Place, node *yaml.Node) placedRule {
	values := func(key string) (found []string) {
		_ = valueAt(node, key).Decode(&found) // what is no list of strings names nothing
		return found
	}
	last := node
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	return placedRule{
		PolicyRule: rbacv1.PolicyRule{
			APIGroups: values("apiGroups"), Resources: values("resources"), ResourceNames: values("resourceNames"),
			NonResourceURLs: values("nonResourceURLs"), Verbs: values("verbs"),
		},
		Place:    snapshot.Place{File: start.File, Line: start.Line + node.Line - 1},
		lastLine: start.Line + last.Line - 1, indent: max(0, node.Column-len("- ")-1),
	}
}

// valueAt follows the keys down from a mapping. It returns an empty node where one is missing.
func valueAt(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		next := &yaml.Node{}
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if node.Content[i].Value == key {
				next = node.Content[i+1]
			}
		}
		node = next
	}
	return node
}
