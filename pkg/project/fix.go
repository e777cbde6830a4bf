package project

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/manifest"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// Change is what became of one permission in one file.
type Change struct {
	Permission v1alpha1.Permission
	File       string
	// Manual is empty if the file was changed. Otherwise it says what a person must do, and Lines what to add.
	Manual, Lines string
	// Note says what is left to do after the change, if anything.
	Note string
}

// fixer gathers the changes in memory, so that nothing is written unless all could be worked out.
type fixer struct {
	*Project
	dir     string
	root    *os.Root
	edited  map[string][]byte
	changes []Change
}

// Fix adds the permissions to the files in dir, which the project was loaded from. It writes nothing outside dir.
func (p *Project) Fix(dir string, wants []Want) ([]Change, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f := &fixer{Project: p, dir: dir, root: root, edited: map[string][]byte{}}
	// One marker serves every copy of a role, so each permission is added to all its lists at once.
	var merged []Want
	for _, want := range wants {
		i := slices.IndexFunc(merged, func(w Want) bool { return w.permission.String() == want.permission.String() })
		if i < 0 {
			i, merged = len(merged), append(merged, Want{permission: want.permission})
		}
		for _, list := range want.lists {
			isSame := func(known *ruleList) bool { return known.File == list.File && known.address == list.address }
			if !slices.ContainsFunc(merged[i].lists, isSame) {
				merged[i].lists = append(merged[i].lists, list)
			}
		}
	}
	for _, want := range merged {
		f.add(want)
	}
	for _, file := range slices.Sorted(maps.Keys(f.edited)) {
		// The file exists, so it keeps its mode.
		if err := root.WriteFile(f.inRoot(file), f.edited[file], 0o600); err != nil {
			return nil, fmt.Errorf("writing %s: %w", file, err)
		}
	}
	return f.changes, nil
}

func (f *fixer) inRoot(file string) string {
	relative, _ := filepath.Rel(absolute(f.dir), absolute(file)) // on failure it is "", which os.Root refuses
	return relative
}

func (f *fixer) read(file string) ([]byte, error) {
	if content, edited := f.edited[file]; edited {
		return content, nil
	}
	if !isWithin(f.dir, file) {
		return nil, fmt.Errorf("it is outside %s", f.dir)
	}
	return f.root.ReadFile(f.inRoot(file))
}

func (f *fixer) add(want Want) {
	permission := want.permission
	// The new markers go in last, since each generated role is recognised by the markers as they were.
	anchors, regenerated := map[string]marker{}, map[string]bool{}
	for _, list := range want.lists {
		if rules := list.chart.rulesFor(list.template, permission.Target()); len(rules) > 0 {
			f.adviseOnTemplate(permission, closest(rules, permission.Target()))
			continue
		}
		change := Change{Permission: permission, File: list.File}
		module := nearest(filepath.Dir(list.File), "go.mod")
		markers := f.markersIn(module)
		anchor, hasMarkers := anchorAmong(markers, permission.Target())

		content, err := f.read(list.File)
		isGenerated := false
		if err == nil && hasMarkers {
			content, isGenerated = regenerate(content, markers, anchor.role, grant.Rule(permission))
		}
		if err == nil && !isGenerated {
			content, err = addRule(content, list, permission)
		}
		if err != nil {
			change.Manual = fmt.Sprintf("It was not changed (%v). Add to the rules at line %d:", err, list.Line)
			change.Lines = ruleLines(permission, 0)
		} else {
			f.edited[list.File] = content
			if isGenerated || (hasMarkers && anchor.closeness(permission.Target()) >= namesResource) {
				anchors[module], regenerated[module] = anchor, regenerated[module] || isGenerated
			} else if !hasMarkers && !isWithin(f.dir, module) && exists(filepath.Join(module, "PROJECT")) {
				change.Note = "If controller-gen writes this role, its marker is missing too: " +
					grant.UpstreamFix(permission).Marker
			}
		}
		f.changes = append(f.changes, change)
	}
	for _, module := range slices.Sorted(maps.Keys(anchors)) {
		f.addMarker(permission, anchors[module], regenerated[module])
	}
}

func addRule(content []byte, list *ruleList, permission v1alpha1.Permission) ([]byte, error) {
	if filepath.Ext(list.File) == ".json" {
		return nil, errors.New("only YAML can be edited")
	}
	if list.address.Kind == "" {
		return nil, errors.New("patches have changed the role too much to tell which one it is")
	}
	return manifest.AddRule(content, list.address, grant.Rule(permission))
}

// adviseOnTemplate says what to add to a template. Only its authors know which of its conditions the rule belongs in.
func (f *fixer) adviseOnTemplate(permission v1alpha1.Permission, beside placedRule) {
	change := Change{
		Permission: permission, File: beside.File, Lines: ruleLines(permission, beside.indent),
		Manual: fmt.Sprintf("It is part of a Helm chart, so it was not changed. Add after line %d:", beside.lastLine),
	}
	if !slices.ContainsFunc(f.changes, func(c Change) bool { return c.File == change.File && c.Lines == change.Lines }) {
		f.changes = append(f.changes, change)
	}
}

func ruleLines(permission v1alpha1.Permission, indent int) string {
	var lines strings.Builder
	for line := range strings.Lines(grant.UpstreamFix(permission).Rule) {
		lines.WriteString(strings.Repeat(" ", indent) + line)
	}
	return lines.String()
}

// markersIn returns the markers of a Go module, with those that have been added.
func (f *fixer) markersIn(module string) []marker {
	var markers []marker
	for _, file := range f.goFiles {
		if content, edited := f.edited[file.name]; edited {
			file = parseGoFile(file.name, content)
		}
		if nearest(filepath.Dir(file.name), "go.mod") == module {
			markers = append(markers, file.markers...)
		}
	}
	return markers
}

// anchorAmong returns the marker that a new one on the resource should follow.
func anchorAmong(markers []marker, target v1alpha1.GroupResource) (marker, bool) {
	if len(markers) == 0 {
		return marker{}, false
	}
	rank := func(m marker) int {
		if m.role.namespace == "" {
			return 2*m.closeness(target) + 1
		}
		return 2 * m.closeness(target)
	}
	return slices.MaxFunc(markers, func(a, b marker) int { return rank(a) - rank(b) }), true
}

func (f *fixer) addMarker(permission v1alpha1.Permission, anchor marker, regenerated bool) {
	change, added := Change{Permission: permission, File: anchor.File}, anchor.sibling(permission)
	content, err := f.read(anchor.File)
	lines := slices.Collect(bytes.Lines(content))
	switch {
	case err != nil || len(lines) < anchor.Line:
		change.Manual, change.Lines = fmt.Sprintf("It could not be read again. Add after line %d:", anchor.Line), added+"\n"
	case slices.ContainsFunc(lines, func(line []byte) bool {
		return strings.TrimSpace(string(line)) == strings.TrimSpace(added)
	}):
		return // only the role was stale
	default:
		line := lines[anchor.Line-1]
		text := bytes.TrimRight(line, "\r\n")
		lines[anchor.Line-1] = slices.Concat(text, lineEnd(content), []byte(added), line[len(text):])
		f.edited[anchor.File] = bytes.Join(lines, nil)
		if !regenerated {
			change.Note = "No role was found as controller-gen would write it from these markers, " +
				"so generate it again: make manifests"
		}
	}
	f.changes = append(f.changes, change)
}

// regenerate changes a role as controller-gen would for one more marker, if the file has the role's rules
// exactly as controller-gen writes them. Added at the end, the rule would be moved by its next run.
func regenerate(content []byte, markers []marker, role generatedRole, added rbacv1.PolicyRule) ([]byte, bool) {
	more := append(slices.Clip(markers), marker{placedRule: placedRule{PolicyRule: added}, role: role})
	for _, merges := range []bool{true, false} {
		render := func(markers []marker) []byte {
			text, _ := yaml.Marshal(generate(markers, role, merges)) // lists of strings always encode
			return bytes.ReplaceAll(append([]byte("\nrules:\n"), text...), []byte("\n"), lineEnd(content))
		}
		old := render(markers)
		before, after, found := bytes.Cut(content, old)
		goesOn := bytes.HasPrefix(after, []byte("- ")) || bytes.HasPrefix(after, []byte("  "))
		if found && !goesOn && !bytes.Contains(after, old) {
			return slices.Concat(before, render(more), after), true
		}
	}
	return content, false
}

func lineEnd(content []byte) []byte {
	if line, _, _ := bytes.Cut(content, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		return []byte("\r\n")
	}
	return []byte("\n")
}
