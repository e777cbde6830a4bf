package project

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

var (
	// renderedFrom is the comment that Helm puts before each document. It starts with the chart's name.
	renderedFrom = regexp.MustCompile(`(?m)^# Source: (\S+/templates/\S+)`)
	action       = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	ruleStart    = regexp.MustCompile(`^ *- +(?:\{ *)?(?:apiGroups|resources|verbs) *:`)
	plainWord    = regexp.MustCompile(`^[\w./-]+$`)
)

// chart holds the rules that are written out in a Helm chart. Only Helm can tell which of them are installed.
type chart struct {
	dir, name string
	rules     []placedRule
	silenced  []Silence
}

func renderAdvice(dir string) string {
	// Helm would take a bare name for a repository's chart.
	path := dir
	if filepath.IsLocal(dir) && dir != "." {
		path = "." + string(filepath.Separator) + dir
	}
	return fmt.Sprintf("%s is a Helm chart, which must be rendered to be checked: helm template %s | oc ownerfix scan -",
		dir, shellWord(path))
}

// shellWord quotes a path for a command that a person will paste.
func shellWord(path string) string {
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func chartName(dir string) string {
	var metadata struct{ Name string }
	content, _ := readFile(filepath.Join(dir, chartFile))
	_ = yaml.Unmarshal(content, &metadata) // Helm will say what is wrong with a chart that has no name
	return metadata.Name
}

// readChart takes what it can read. The chart is reported as unchecked in any case.
func readChart(dir string) *chart {
	c := &chart{dir: dir, name: chartName(dir)}
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".tpl"}, filepath.Ext(name)) {
			content, _ := readFile(name)
			rules := rulesInTemplate(name, string(content))
			c.rules, c.silenced = append(c.rules, rules...), append(c.silenced, silencedIn(1, content, rules)...)
		}
		return nil
	})
	return c
}

// findChart returns the chart that a template belongs to, from those in the project or near the working directory.
func (l *loader) findChart(template string) *chart {
	name, file, _ := strings.Cut(template, "/")
	isIt := func(c *chart) bool { return c.name == name && exists(filepath.Join(c.dir, file)) }
	if i := slices.IndexFunc(l.charts, isIt); i >= 0 {
		return l.charts[i]
	}
	for _, pattern := range []string{".", "*", "*/*", "*/*/*"} {
		matches, _ := filepath.Glob(filepath.Join(pattern, chartFile)) // the patterns are well formed
		for _, match := range matches {
			if dir := filepath.Dir(match); isIt(&chart{dir: dir, name: chartName(dir)}) {
				l.charts = append(l.charts, readChart(dir))
				return l.charts[len(l.charts)-1]
			}
		}
	}
	return nil
}

// rulesInTemplate parses each rule by itself and without its actions, since the whole template is seldom YAML.
func rulesInTemplate(file, content string) []placedRule {
	lines := strings.Split(action.ReplaceAllStringFunc(content, func(text string) string {
		return strings.Repeat("\n", strings.Count(text, "\n"))
	}), "\n")
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	var rules []placedRule
	for start, line := range lines {
		if !ruleStart.MatchString(line) {
			continue
		}
		end := start + 1
		for end < len(lines) && (strings.TrimSpace(lines[end]) == "" || indent(lines[end]) > indent(line)) {
			end++
		}
		var list []yaml.Node
		if yaml.Unmarshal([]byte(strings.Join(lines[start:end], "\n")), &list) == nil && len(list) == 1 {
			if rule := readRule(snapshot.Place{File: file, Line: start + 1}, &list[0]); len(rule.Verbs) > 0 {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// rulesFor returns the template's rules, or the whole chart's if another of its files has the rule on the resource.
// A nil chart has none.
func (c *chart) rulesFor(template string, target v1alpha1.GroupResource) []placedRule {
	if c == nil {
		return nil
	}
	_, file, _ := strings.Cut(template, "/")
	own := slices.DeleteFunc(slices.Clone(c.rules), func(rule placedRule) bool {
		return rule.File != filepath.Join(c.dir, file)
	})
	best := func(rules []placedRule) int { return relevance(closest(rules, target).PolicyRule, target) }
	if len(own) > 0 && best(own) >= best(c.rules) {
		return own
	}
	return c.rules
}

// asInstall takes all of the chart's rules for one role.
func (c *chart) asInstall() (*install, error) {
	list := &ruleList{
		Place: snapshot.Place{File: filepath.Join(c.dir, chartFile), Line: 1}, rules: c.rules, silenced: c.silenced,
		chart: c,
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		ObjectMeta: metav1.ObjectMeta{Name: c.name}, Rules: list.policyRules(),
	})
	if err != nil {
		return nil, err
	}
	in := newInstall("")
	if err := in.add(&unstructured.Unstructured{Object: fields}, []*ruleList{list}); err != nil {
		return nil, err
	}
	in.cluster, in.builder = in.builder.Build(), nil
	return in, nil
}

// AssumeCharts treats the rules that are written in each chart as one role. That is enough to say where a
// rule belongs, but the chart stays unchecked.
func (p *Project) AssumeCharts() error {
	for _, c := range p.charts {
		in, err := c.asInstall()
		if err != nil {
			return fmt.Errorf("%s: %w", c.dir, err)
		}
		p.installs = append(p.installs, in)
	}
	return nil
}
