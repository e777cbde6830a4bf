package files

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ownerfix/ownerfix/pkg/explain"
)

const (
	refusal = `services "blue-client" is forbidden: cannot set blockOwnerDeletion if an ownerReference ` +
		`refers to a resource you can't set finalizers on: , <nil>`
	role = `{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"Role","metadata":{"name":"a"}}`
)

var (
	logLine = fmt.Sprintf(`2026-03-02T09:14:06Z ERROR failed to reconcile the headless service, `+
		`and will retry later: %s namespace=shop`, refusal)
	audit = fmt.Sprintf(`{"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", `+
		`"user": {"username": "system:serviceaccount:a:b"}, "responseStatus": {"code": 403, "message": %q}}`, refusal)
)

type outcome struct {
	// found describes each object and refusal.
	found, warnings []string
	sightings       []explain.Sighting
}

func read(t testing.TB, in io.Reader) (outcome, error) {
	var o outcome
	reader := &Reader{
		Stdin: in, Progress: io.Discard,
		Warn: func(text string) { o.warnings = append(o.warnings, text) },
		Object: func(u *unstructured.Unstructured) error {
			o.found = append(o.found, u.GetKind()+" "+u.GetName())
			return nil
		},
		Sighting: func(s explain.Sighting) {
			o.found, o.sightings = append(o.found,
				fmt.Sprint(s.Source, " ", s.Resource, " ", s.Name)), append(o.sightings, s)
		},
	}
	err := reader.Read(t.Context(), Stdin)
	return o, err
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := io.WriteString(writer, text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.String()
}

func tarred(t *testing.T, text string) string {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "member", Size: int64(len(text))}))
	_, err := io.WriteString(writer, text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.String()
}

func indented(t *testing.T, text string) string {
	var out bytes.Buffer
	require.NoError(t, json.Indent(&out, []byte(text), "", "  "))
	return out.String()
}

func TestEveryShapeInEveryWrapping(t *testing.T) {
	logged, audited := []string{"Log services blue-client"}, []string{"Audit services blue-client"}
	shapes := map[string]struct {
		text string
		want []string
	}{
		"log":                   {"started\n" + logLine + "\nstopped\n", logged},
		"log with a NUL":        {"\x00\x00started\n" + logLine, logged},
		"JSON log":              {fmt.Sprintf("{\"msg\":\"up\"}\npanic: no\n{\"error\":%q}\n", refusal), logged},
		"indented JSON log":     {indented(t, fmt.Sprintf(`{"error":%q}`, refusal)), logged},
		"audit lines":           {`{"auditID":"0"}` + "\n" + audit + "\n", audited},
		"audit line":            {audit, audited},
		"audit with a prefix":   {"master-0 " + audit + "\n", audited},
		"audit in a collector":  {fmt.Sprintf(`{"message":%q}`, audit), audited},
		"audit array":           {`[{"auditID":"0"},` + audit + "]", audited},
		"audit EventList":       {`{"kind":"EventList","apiVersion":"audit.k8s.io/v1","items":[` + audit + "]}", audited},
		"indented audit events": {indented(t, `{"auditID":"0"}`) + "\n" + indented(t, audit), audited},
		"JSON List":             {indented(t, `{"apiVersion":"v1","items":[`+role+`],"kind":"List"}`), []string{"Role a"}},
		"JSON objects":          {role + "\n" + role, []string{"Role a", "Role a"}},
		"typed list": {
			`{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"a"}}]}`, []string{"Pod a"},
		},
		"YAML stream": {"# c\n---\nkind: Pod\napiVersion: v1\nmetadata: {name: a}\n---\n--- " +
			role + "\n", []string{"Pod a", "Role a"}},
		"YAML appended": {
			strings.Repeat("apiVersion: v1\nitems:\n- "+role+"\nkind: List\n", 2), []string{"Role a", "Role a"},
		},
		"YAML list": {
			"apiVersion: v1\nitems:\n- " + role +
				"\n# c\n\n-\n  kind: Pod\n  apiVersion: v1\n  metadata:\n    name: b\n    finalizers:\n    - " +
				"x\nkind: List\n", []string{"Role a", "Pod b"},
		},
		"YAML list, indented": {"kind: List\nitems:\n  - " + role + "\n  - " + role + "\n", []string{"Role a", "Role a"}},
		"YAML list, bare": {
			"- kind: Pod\n  apiVersion: v1\n  metadata: {name: a}\n- " + role, []string{"Pod a", "Role a"},
		},
		"YAML list, typed last": {
			"apiVersion: v1\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\nkind: PodList\n",
			[]string{"Pod a", "Pod b"},
		},
		"YAML list with aliases": {
			"items:\n- " + role + "\n- {apiVersion: v1, kind: Pod, metadata: &m {name: b}}\n- {apiVersion: v1, kind: " +
				"Node, metadata: *m}\n",
			[]string{"Role a", "Pod b", "Node b"},
		},
		"YAML quoting curly quotes": {
			"kind: Pod\napiVersion: v1\nmetadata: {name: a}\nnote: \"a “b”\"\n", []string{"Pod a"},
		},
		"JSON quoting curly quotes": {strings.Replace(role, "{", "{\"note\":\"\u00a0“b”\",\n", 1), []string{"Role a"}},
		"JSON log, escaped spaces":  {strings.ReplaceAll(fmt.Sprintf(`{"error":%q}`, refusal), " ", `\u00a0`), logged},
		"audit, escaped spaces":     {strings.ReplaceAll(audit, "cannot set", `cannot\u00a0set`), audited},
		"audit, code as text":       {strings.Replace(audit, "403", `"403"`, 1), audited},
		"JSON log, cut short":       {fmt.Sprintf(`{"level":"error","error":%q,"stack`, refusal), logged},
		"YAML pasted": {
			"```yaml\n$ oc get pod a -o yaml\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\n```\n", []string{"Pod a"},
		},
	}
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			require.NoError(t, err)
			return encoded
		}
	}
	wrappings := map[string]func(string) string{
		"plain":          func(text string) string { return text },
		"CRLF":           crlf,
		"BOM":            func(text string) string { return "\ufeff" + text },
		"UTF-16LE":       utf16(unicode.LittleEndian),
		"UTF-16BE":       utf16(unicode.BigEndian),
		"fenced":         func(text string) string { return "I see this:\n\n```text\n" + text + "\n```\nWhy?\n" },
		"in a ticket":    func(text string) string { return "{code:java}\n" + text + "\n{code}" },
		"no-break":       func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") },
		"gzip":           func(text string) string { return gzipped(t, text) },
		"gzip in tar.gz": func(text string) string { return gzipped(t, tarred(t, gzipped(t, text))) },
	}
	for shapeName, shape := range shapes {
		for wrappingName, wrap := range wrappings {
			t.Run(shapeName+"/"+wrappingName, func(t *testing.T) {
				got, err := read(t, strings.NewReader(wrap(shape.text)))
				require.NoError(t, err)
				assert.Equal(t, shape.want, got.found)
				assert.Empty(t, got.warnings)
			})
		}
	}
}

func TestCurlyQuotesReadAsStraightOnes(t *testing.T) {
	curl := func(text string) string {
		text = regexp.MustCompile(`"([^"]*)"`).ReplaceAllString(text, "“$1”")
		return strings.ReplaceAll(text, "'", "’")
	}
	for _, text := range []string{
		logLine, audit, role, indented(t, role), "kind: Pod\napiVersion: v1\nmetadata: {name: \"a\"}\n",
	} {
		want, err := read(t, strings.NewReader(text))
		require.NoError(t, err)
		got, err := read(t, strings.NewReader(curl(text)))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestYAMLWithCarriageReturnsAsLineEnds(t *testing.T) {
	const text = "---\n# a comment\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n"
	want, err := read(t, strings.NewReader(text))
	require.NoError(t, err)
	require.Len(t, want.found, 1)
	got, err := read(t, strings.NewReader(strings.ReplaceAll(text, "\n", "\r")))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAYAMLListIsReadBeforeItEnds(t *testing.T) {
	// The text of a ConfigMap may look like an anchor.
	item := "- kind: ConfigMap\n  apiVersion: v1\n  metadata: {name: a}\n  data:\n    b: |\n      c: &d " +
		strings.Repeat("e", 1000) + "\n"
	const items = 1000
	got, err := read(t, io.MultiReader(strings.NewReader("apiVersion: v1\nitems:\n"+strings.Repeat(item, items)),
		iotest.ErrReader(io.ErrClosedPipe)))
	require.ErrorIs(t, err, io.ErrClosedPipe)
	assert.Len(t, got.found, items-1)
}

func TestEachObjectHasItsLine(t *testing.T) {
	for text, want := range map[string][]int{
		"# c\nitems:\n- " + role + "\n\n- " + role + "\n---\n" + role: {3, 5, 6},
		"[\n" + role + ",\n\n" + indented(t, role) + "]\n" + role:     {2, 4, 11},
		"Look:\n```\n" + role + "\n```":                               {3},
	} {
		var lines []int
		reader := &Reader{Stdin: strings.NewReader(text), Progress: io.Discard,
			Located: func(_ *unstructured.Unstructured, o Origin) error {
				lines = append(lines, o.Line)
				return nil
			}}
		require.NoError(t, reader.Read(t.Context(), Stdin))
		assert.Equal(t, want, lines, text)
	}
}

func TestFoldedAtAnyWidth(t *testing.T) {
	byColumn := func(width int) (folded string) {
		for text := logLine; text != ""; text = text[min(width, len(text)):] {
			folded += text[:min(width, len(text))] + "\n"
		}
		return folded
	}
	byWord := func(width int, indent string) string {
		lines := []string{""}
		for word := range strings.FieldsSeq(logLine) {
			if last := &lines[len(lines)-1]; len(*last)+len(word) > width {
				lines = append(lines, indent+word+" ")
			} else {
				*last += word + " "
			}
		}
		return strings.ReplaceAll(strings.Join(lines, "\n"), " \n", "\n") + "\n"
	}
	const neighbour = "2026-03-02T09:14:07Z INFO unrelated\n"
	// Of a single fold after the sentence, nothing tells whether it split a word.
	for width := 40; width < strings.Index(logLine, "namespace="); width++ {
		for _, folded := range []string{byColumn(width), byWord(width, ""), byWord(width, "    ")} {
			got, err := read(t, strings.NewReader(neighbour+folded+neighbour))
			require.NoError(t, err)
			if assert.Equal(t, []string{"Log services blue-client"}, got.found, folded) {
				assert.Contains(t, got.sightings[0].Context, "namespace=shop", folded)
				assert.NotContains(t, got.sightings[0].Context, "unrelated", folded)
			}
		}
	}
}

// endless repeats a byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	text := func(text string) io.Reader { return strings.NewReader(text) }
	whole := gzipped(t, strings.Repeat(logLine+"\n", 10))
	for name, test := range map[string]struct {
		in   io.Reader
		want string
	}{
		"empty":               {text(" \n"), "the file is empty"},
		"picture":             {text("\x89PNG\r\n\x1a\n\x00\x00"), "binary data (image/png)"},
		"cut gzip":            {text(whole[:len(whole)-12]), "cut short"},
		"cut JSON":            {text("[" + role + "," + role[:20]), "the file ends before the value does"},
		"malformed JSON":      {text("{\n\"kind\": Pod}"), "invalid character"},
		"malformed YAML item": {text("items:\n- " + role + "\n- a: b: c\n"), "malformed yaml: line 3"},
		"tab in a YAML item":  {text("items:\n- apiVersion: v1\n\tkind: Pod\n  metadata: {}\n"), "malformed yaml: line 3"},
		"malformed YAML list": {text("items:\n- " + role + "\n- " + role + "\nkind: a: b\n"), "malformed yaml: line 4"},
		"endless line":        {endless('a'), "line 1: it is longer than the limit of 8 MiB"},
		"endless JSON item":   {io.MultiReader(text(`[{"a":"`), endless('a')), "longer than the limit of 8 MiB"},
		"endless nesting":     {endless('['), "exceeded max depth"},
		"deep YAML":           {text("kind: " + strings.Repeat("[", 20000)), "exceeded max depth"},
		"large YAML": {
			text("kind: Pod\n" + strings.Repeat("# "+strings.Repeat("a", 1<<20)+"\n", 65)),
			"larger than the limit of 64 MiB",
		},
		"gzip too many deep": {
			text(gzipped(t, gzipped(t, gzipped(t, gzipped(t, whole))))), "nested deeper than the limit of 4",
		},
		"gzip bomb": {
			text(strings.Repeat(gzipped(t, strings.Repeat("a", 4<<20)+"\n"), 20)), "700 times its size",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, test.in)
			require.ErrorContains(t, err, "standard input: ")
			require.ErrorContains(t, err, test.want)
		})
	}
}

func TestAnErrorThatIsNotQuotedInFull(t *testing.T) {
	for _, text := range []string{
		`services "a" is forbidden: cannot set blockOwnerDeletion if an own...`,
		`services "a" is forbidden: Cannot set ` + "`blockOwnerDeletion`",
	} {
		got, err := read(t, strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, []string{"Log services a"}, got.found)
		assert.Len(t, got.warnings, 1)
	}
}

func TestCutAuditLineCostsOnlyItself(t *testing.T) {
	got, err := read(t, strings.NewReader(audit+"\n"+audit[:len(audit)-10]))
	require.NoError(t, err)
	assert.Equal(t, []string{"Audit services blue-client"}, got.found)
	assert.Len(t, got.warnings, 1)
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		logLine, audit, role, "kind: List\nitems:\n- " + role, "Name: a\nEvents:\n  Warning  F  1s  x  " + refusal,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := read(t, strings.NewReader(text))
		if err != nil {
			assert.ErrorContains(t, err, "standard input: ")
		}
		for _, sighting := range got.sightings {
			assert.True(t, utf8.ValidString(sighting.Name))
			assert.NotContains(t, sighting.Name, " ")
		}
	})
}
