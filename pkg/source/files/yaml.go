package files

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"

	yamlv3 "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// notYAML starts the lines around a document that are not part of it: a directive, and the prompt of a paste.
const notYAML = `%YAML|\$ `

var (
	// documentMarker is the part of a line that divides documents.
	documentMarker = regexp.MustCompile(`^(?:(?:---|\.\.\.)(?:\s|$)|(?:` + notYAML + `).*)`)
	itemsKey       = regexp.MustCompile(`^["']?items["']? *:\s*(?:#.*)?$`)
	likeAnchor     = regexp.MustCompile(`[:,\[-] *&[\w-]`)
)

// yamlStream reads YAML a document at a time, and the items of a list one by one. No YAML library
// can do the latter, so the items are told apart by their indentation.
type yamlStream struct {
	*file
	// document holds the current document's lines, without the items that have been read.
	document lineRange
	// versioned is true once the document has had its apiVersion.
	versioned bool
	// expectItems is true between the key "items" and its value, and before the document's first line.
	expectItems bool

	// item holds the lines of the list's current item, whose dash stands at indent.
	item   lineRange
	indent int
	// list is the list's type, as far as the lines before its items give it.
	list metav1.TypeMeta
	// skipped counts the lines of the items that have been read, which stood before document.text[resume:].
	skipped, resume int
}

// lineRange is some consecutive lines of a file.
type lineRange struct {
	text      []byte
	firstLine int
}

func (p *lineRange) add(line []byte, number int) error {
	if len(p.text) == 0 {
		p.firstLine = number
	}
	if p.text = append(append(p.text, line...), '\n'); len(p.text) > MaxDocumentBytes {
		return fmt.Errorf("line %d: %w", number, errLongDocument)
	}
	return nil
}

func (f *file) readYAML(in io.Reader) error {
	s := &yamlStream{file: f, expectItems: true}
	if err := f.eachLine(in, s.readLine); err != nil {
		return err
	}
	return s.endDocument()
}

func (s *yamlStream) readLine(line []byte, number int) error {
	content := bytes.TrimLeft(line, " ")
	indent := len(line) - len(content)
	isBlank := len(bytes.TrimSpace(content)) == 0 || content[0] == '#'
	isItem := !isBlank && content[0] == '-' && (len(content) == 1 || content[1] == ' ')

	if len(s.item.text) > 0 {
		// Only the next item or the list's next key ends an item. The decoder says what is wrong with any other line.
		if isBlank || indent > s.indent || (!isItem && (indent > 0 || line[0] == '\t')) {
			return s.item.add(line, number)
		}
		if err := s.endItem(); err != nil {
			return err
		}
	}
	switch {
	case !isItem || !s.expectItems:
	case s.skipped > 0 && indent != s.indent:
		return fmt.Errorf("malformed yaml: line %d: the item is not indented like those before it", number)
	case s.skipped > 0 || s.beginItems():
		s.indent = indent
		return s.item.add(line, number)
	}

	var marker []byte
	if indent == 0 {
		// `oc get -o yaml >> file` writes no marker, and the decoder would keep only the last document.
		isVersion := bytes.HasPrefix(line, []byte("apiVersion:"))
		if marker = documentMarker.Find(line); marker != nil || (isVersion && s.versioned) {
			if err := s.endDocument(); err != nil {
				return err
			}
		}
		s.versioned = s.versioned || isVersion
	}
	if line = line[len(marker):]; !isBlank && len(bytes.TrimSpace(line)) > 0 {
		s.expectItems = s.skipped == 0 && indent == 0 && itemsKey.Match(line)
	}
	return s.document.add(line, number)
}

// beginItems reads the lines before a list's items. It reports whether the items can be read without them.
func (s *yamlStream) beginItems() bool {
	s.resume = len(s.document.text)
	return yaml.Unmarshal(s.document.text, &s.list) == nil && !hasAnchor(s.document.text)
}

// endItem reads the current item. One that others may refer to, or whose type the list has yet to give, goes
// back into the document instead, and so does the rest of the list.
func (s *yamlStream) endItem() error {
	item := s.item
	s.item.text = s.item.text[:0]
	data, err := toJSON(item.text)
	if err != nil {
		return malformed(item)
	}
	data = data[1 : len(data)-1] // it is a list of one
	if hasAnchor(item.text) || (s.list.Kind == "" && lacksType(data)) {
		s.expectItems = false
		return s.document.add(bytes.TrimSuffix(item.text, []byte("\n")), item.firstLine-s.skipped)
	}
	s.skipped += bytes.Count(item.text, []byte("\n"))
	s.current = item
	if err := s.readRecord(data, &s.list); err != nil {
		return fmt.Errorf("the item at line %d: %w", item.firstLine, err)
	}
	return nil
}

func (s *yamlStream) endDocument() error {
	if len(s.item.text) > 0 {
		if err := s.endItem(); err != nil {
			return err
		}
	}
	document := s.document
	data, err := toJSON(document.text)
	if s.skipped > 0 {
		data = bytes.Replace(data, []byte(`"items":null`), []byte(`"items":[]`), 1)
		// Empty lines in place of the items keep the numbers of the lines after them right.
		document.text = slices.Insert(document.text, s.resume, bytes.Repeat([]byte("\n"), s.skipped)...)
	}
	*s = yamlStream{file: s.file, expectItems: true}
	if err != nil {
		return malformed(document)
	}
	if bytes.HasPrefix(data, []byte("[")) {
		data = fmt.Appendf(nil, `{"items":%s}`, data)
	}
	s.current = document
	if err := s.readRecord(data, nil); err != nil {
		return fmt.Errorf("the document at line %d: %w", document.firstLine, err)
	}
	return nil
}

// toJSON takes curly quotes for straight ones, unless they are the content of a quoted string.
func toJSON(text []byte) ([]byte, error) {
	if straight := straighten(text); len(straight) != len(text) {
		if data, err := yaml.YAMLToJSON(straight); err == nil {
			return data, nil
		}
	}
	return yaml.YAMLToJSON(text)
}

// malformed decodes the lines again behind empty lines, so that the error has the file's own line number.
func malformed(p lineRange) error {
	_, err := yaml.YAMLToJSON(append(bytes.Repeat([]byte("\n"), p.firstLine-1), p.text...))
	return fmt.Errorf("malformed %w", err)
}

func lacksType(item []byte) bool {
	var typed struct{ Kind string }
	return json.Unmarshal(item, &typed) == nil && typed.Kind == ""
}

func hasAnchor(text []byte) bool {
	var anchored func(*yamlv3.Node) bool
	anchored = func(node *yamlv3.Node) bool { return node.Anchor != "" || slices.ContainsFunc(node.Content, anchored) }
	var root yamlv3.Node
	return bytes.IndexByte(text, '&') >= 0 && likeAnchor.Match(text) && yamlv3.Unmarshal(text, &root) == nil &&
		anchored(&root)
}
