package files

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/transform"

	"github.com/ownerfix/ownerfix/pkg/denial"
)

// headBytes is how much of a file decides what it is.
const headBytes = 256 << 10

var (
	jsonArray = regexp.MustCompile(`^\[\s*(?:\{|\[\s*\[|\]\s*$)`)
	// jsonOpening is how a document starts, and a line of a log does not.
	jsonOpening = regexp.MustCompile(`^\{(?:\s*\n|\s*"(?:apiVersion|items)"|\s*"kind"\s*:\s*"\w*List")`)

	// yamlOpening is a key or list item, after any comments and markers. The keys of a describe
	// have capitals.
	yamlOpening = regexp.MustCompile(`^(?:\s*(?:#|---|` + notYAML +
		`).*\n)*\s*(?:- +)?(?:\{\s*)?["']?[a-z][\w./-]*["']? *:(?:\s|$)`)
	yamlObject = regexp.MustCompile(`(?m)^[ \t{-]*["']?(?:apiVersion|kind|items|involvedObject)["']? *:`)

	// looseOpening is the least that people quote of the error.
	looseOpening = regexp.MustCompile(`(?i)cannot\s+set\W+blockOwnerDeletion`)
)

// readContent reads a text that has been decoded to UTF-8.
func (f *file) readContent(text io.Reader) error {
	in := bufio.NewReaderSize(text, headBytes)
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if fence.Match(head) {
		return f.readFenced(in)
	}
	return f.readBlock(in)
}

// readBlock reads a text as JSON, YAML or a log, whichever its start shows it to be.
func (f *file) readBlock(in *bufio.Reader) error {
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	isWhole, curled, foundBefore := err != nil, hasCurlyQuotes(head), f.found
	var paste []byte
	if isWhole && (mayHoldRefusal(plainSpaces(head)) || bytes.Contains(head, []byte("blockOwnerDeletion"))) {
		paste = bytes.Clone(head)
	}
	start := plainSpaces(head)
	if curled {
		start = straighten(start)
	}
	isTypeset := len(start) != len(head)

	switch start = bytes.ReplaceAll(bytes.TrimSpace(start), []byte("\r"), []byte("\n")); {
	case len(start) == 0 && isWhole:
		return ErrEmpty
	case isJSON(start, isWhole) && isTypeset:
		err = f.readJSON(transform.NewReader(in, plainJSON(curled)))
	case isJSON(start, isWhole):
		err = f.readJSON(in)
	case !bytes.HasPrefix(start, []byte(`{"`)) && yamlOpening.Match(start) && yamlObject.Match(start):
		err = f.readYAML(in)
	default:
		err = f.readText(in)
	}
	if f.found > foundBefore {
		return err
	}
	return f.readCutShort(plainSpaces(paste), err)
}

// readCutShort takes a second look at a small text in which nothing was found. cause is the error in reading it, if
// any. People cut an object short when they quote its status, and the error itself when they retype it.
func (f *file) readCutShort(paste []byte, cause error) error {
	if cause != nil && len(denial.Parse(bytes.Join(bytes.Fields(paste), []byte(" ")))) > 0 {
		f.Warn(fmt.Sprintf("%s: read as plain text, because of: %v", f.name, cause))
		return f.readText(bytes.NewReader(paste))
	}
	if cause != nil || isAuditText(paste) || !looseOpening.Match(paste) || bytes.Contains(paste, []byte("in this case")) {
		return cause
	}
	f.Warn(f.name + ": the error is not quoted in full, so it is taken for the usual one, about finalizers")
	completed := looseOpening.ReplaceAll(paste, []byte("cannot set blockOwnerDeletion if an ownerReference"))
	return f.readText(bytes.NewReader(completed))
}

// isJSON reports whether the text is JSON documents. A log or audit log with a record on each line
// is not: read as text it goes faster, and may hold other lines too.
func isJSON(head []byte, isWhole bool) bool {
	if !bytes.HasPrefix(head, []byte("{")) {
		return jsonArray.Match(head)
	}
	decoder := json.NewDecoder(bytes.NewReader(head))
	var first header
	err := decoder.Decode(&first)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return jsonOpening.Match(head) && !isAuditText(head)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return !isWhole || jsonOpening.Match(head) || !mayHoldRefusal(head)
	}
	return bytes.Contains(head[:decoder.InputOffset()], []byte("\n")) ||
		(!first.isAudit() && (first.isObject() || first.Items != nil))
}
