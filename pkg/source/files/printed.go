package files

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/attribution"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/explain"
)

const age = `(?:\d[\dsmhdy]*|<\w+>)(?: \(x\d+ over [^)]+\))?`

var (
	// describedRow is an Event under `oc describe`: type, reason, age, reporter and message.
	describedRow = regexp.MustCompile(`^\s*(?:Warning|Normal)\s+\S+\s+` + age + `\s+([^\s,]+)(?:, \S+)?\s+(.*)`)
	// listedRow is an Event under `oc get events` or `oc events`: any namespace, age, type, reason,
	// object and message.
	listedRow = regexp.MustCompile(`^\s*(?:([a-z0-9-]+)\s+)?` + age +
		`\s+(?:Warning|Normal)\s+(\S+)\s+([A-Za-z0-9]+)/(\S+)\s+(.*)`)
	// messageRow is a field of a described object, such as a condition's message.
	messageRow = regexp.MustCompile(`^\s*[A-Z][A-Za-z ]*:\s\s`)
	// inStatefulSet is how the StatefulSet controller's messages name their object.
	inStatefulSet = regexp.MustCompile(`in StatefulSet (\S+) failed`)

	printedFields = []string{"Name", "Namespace", "Kind", "API Version", "Involved Object", "Regarding", "Message"}
)

// printedPage follows the output of `oc describe`, to know which object its lines are about.
type printedPage struct {
	about corev1.ObjectReference
	// inReference is true within a described Event's reference to its object.
	inReference bool
}

// printedField returns the field that the line starts, with a space before it if it is indented.
func printedField(line []byte) (field, value string) {
	key, rest, found := bytes.Cut(line[:min(len(line), 400)], []byte(":"))
	if !found || (len(rest) > 0 && rest[0] != ' ' && rest[0] != '\t') {
		return "", ""
	}
	name := bytes.TrimLeft(key, " ")
	for _, field := range printedFields {
		if string(name) != field {
			continue
		}
		if len(name) < len(key) {
			field = " " + field
		}
		return field, string(bytes.TrimSpace(rest))
	}
	return "", ""
}

func (p *printedPage) note(field, value string) {
	name, indented := strings.CutPrefix(field, " ")
	if field == "" || (indented && !p.inReference) {
		return
	}
	p.inReference = indented || name == "Involved Object" || name == "Regarding"
	switch {
	case field == "Name":
		p.about = corev1.ObjectReference{Name: value}
	case name == "Name":
		p.about.Name = value
	case name == "Namespace" && isNamespace(value):
		p.about.Namespace = value
	case name == "API Version":
		p.about.APIVersion = value
	case name == "Kind" && value != "Event":
		p.about.Kind = value
	}
}

// read reports the refusals in a printed Event or field. It returns false for any other line.
func (p *printedPage) read(f *file, line []byte) bool {
	report := denial.Report{Source: v1alpha1.SourceEvent}
	about := p.about
	var message []byte
	if m := describedRow.FindSubmatch(line); m != nil {
		report.Reporter, message = string(m[1]), m[2]
		// Of a built-in object, describe does not print the kind.
		if _, kind, ok := attribution.BuiltInReporter(report.Reporter, about.Kind); ok {
			about.Kind = kind
		}
	} else if m := listedRow.FindSubmatch(line); m != nil {
		about, message = corev1.ObjectReference{Namespace: string(m[1]), Kind: string(m[3]), Name: string(m[4])}, m[5]
		// The table does not print the reporter, but this reason is the built-in controllers' own.
		if _, kind, ok := attribution.BuiltInReporter("", about.Kind); ok && string(m[2]) == "FailedCreate" {
			about.Kind, report.Reporter = kind, strings.ToLower(kind)+"-controller"
		}
	} else if about.Name != "" && messageRow.Match(line) {
		report.Source, message = v1alpha1.SourceCondition, line
	} else {
		return false
	}
	if m := inStatefulSet.FindSubmatch(message); m != nil {
		about.Name = cmp.Or(about.Name, string(m[1]))
	}
	if about.Name != "" || about.Kind != "" {
		report.Regarding, report.Origin = &about, about.Namespace
	}
	for _, report.Refusal = range denial.Parse(message) {
		f.addSighting(explain.Sighting{Report: report})
	}
	return true
}
