package files

import (
	"bytes"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/ownerfix/ownerfix/pkg/denial"
)

// maxFoldWidth is the widest that a terminal or an editor is taken to fold.
const maxFoldWidth = 320

var (
	// entryStart is a time, a level, a JSON record or a printed Event's first columns.
	entryStart = regexp.MustCompile(`^(?:\x1b\[[0-9;]*m)*(?:\[?\d{4}[-/]\d\d[-/]\d\d|\[?\d\d:\d\d:\d\d|\d\.\d+e\+09|` +
		`[IWEF]\d{4} |\{\s*"|(?:time|ts|level)=|\[pod/|\[?(?:TRACE|DEBUG?|INFO|WARN|ERRO|FATA))`)
	// wholeRefusal is a child and the sentence about it, to its end.
	wholeRefusal = regexp.MustCompile(`[a-z]\S* (?:\S+ )?is forbidden: cannot set .{30,130}?` +
		`(?:finalizers on|delete|RESTMapping for APIVersion \S* Kind \w*:)`)
)

// startsEntry reports whether the line cannot be the rest of the one before.
func startsEntry(line []byte) bool {
	start := line[:min(len(line), 128)]
	return len(bytes.TrimSpace(line)) == 0 || entryStart.Match(start) ||
		bytes.Contains(start, []byte("Warning  ")) || bytes.Contains(start, []byte("Normal  "))
}

// unfold returns an entry's messages, each on one line. A line with a whole refusal is taken alone,
// as the controller takes it, unless the entry was evidently folded to a width.
func unfold(entry []byte) [][]byte {
	lines := bytes.Split(bytes.TrimRight(entry, "\n"), []byte("\n"))
	if len(lines) == 1 {
		return lines
	}
	if startsEntry(lines[0]) && isFoldedToWidth(lines) {
		return [][]byte{join(lines)}
	}
	var messages [][]byte
	for len(lines) > 0 {
		whole := slices.IndexFunc(lines, func(line []byte) bool {
			return len(line) > maxFoldWidth || (mayHoldRefusal(line) && wholeRefusal.Match(line))
		})
		switch whole {
		case -1:
			return append(messages, join(lines))
		case 0:
		default:
			messages = append(messages, join(lines[:whole]))
		}
		messages, lines = append(messages, lines[whole]), lines[whole+1:]
	}
	return messages
}

// isFoldedToWidth reports whether each line ends where the next word would not have fitted.
func isFoldedToWidth(lines [][]byte) bool {
	width := len(slices.MaxFunc(lines, func(a, b []byte) int { return len(a) - len(b) }))
	for i, next := range lines[1:] {
		word, _, _ := bytes.Cut(bytes.TrimSpace(next), []byte(" "))
		if len(lines[i])+1+len(word) < width {
			return false
		}
	}
	return width <= maxFoldWidth
}

// join undoes a fold between words or, where that reads better, one at a fixed column.
func join(lines [][]byte) []byte {
	var byWord []byte
	for _, line := range lines {
		// A word may be broken at its hyphen, and YAML may mark a fold with backslashes.
		if len(byWord) > 0 && !bytes.HasSuffix(byWord, []byte("-")) {
			byWord = append(byWord, ' ')
		}
		byWord = append(byWord, bytes.TrimPrefix(bytes.TrimSuffix(bytes.TrimSpace(line), []byte(`\`)), []byte(`\ `))...)
	}
	byColumn := bytes.Join(lines, nil)
	width := utf8.RuneCount(lines[0])
	fixed := len(lines) > 2 && utf8.RuneCount(lines[1]) == width
	if word, column := readableParts(byWord), readableParts(byColumn); column > word || (column == word && fixed) {
		return byColumn
	}
	return byWord
}

// readableParts counts the parts of refusals that can be read in a text.
func readableParts(text []byte) int {
	score := len(wholeRefusal.FindAllIndex(text, -1))
	for _, refusal := range denial.Parse(text) {
		score++
		for _, part := range []string{refusal.Resource.Resource, refusal.Name} {
			if part != "" {
				score++
			}
		}
	}
	return score
}
