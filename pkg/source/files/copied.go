package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// This file undoes what a web page or a ticket does to the text in it.

// fence is the line that starts or ends a block of code in Markdown or Jira. No YAML or JSON has one.
var fence = regexp.MustCompile("(?m)^(?:(?:```+|~~~+) ?[\\w-]*|\\{(?:code|noformat)(?::.*)?\\})[ \t]*\r?$")

// escapedSpace is a no-break space within a JSON string.
var escapedSpace = regexp.MustCompile(`\\+u00[aA]0`)

// plainSpace maps the spaces of a web page to a plain one, or to nothing.
func plainSpace(r rune) rune {
	switch r {
	case '\u00a0', '\u2007', '\u202f':
		return ' '
	case '\u200b', '\u00ad':
		return -1
	default:
		return r
	}
}

func straightQuote(r rune) rune {
	switch r {
	case '“', '”', '„':
		return '"'
	case '‘', '’':
		return '\''
	default:
		return r
	}
}

// mayBeTypeset looks for the first bytes of the characters above, which is much quicker than mapping them.
func mayBeTypeset(text []byte) bool {
	return bytes.IndexByte(text, 0xc2) >= 0 || bytes.IndexByte(text, 0xe2) >= 0
}

func plainSpaces(text []byte) []byte {
	if !mayBeTypeset(text) {
		return text
	}
	return bytes.Map(plainSpace, text)
}

func straighten(text []byte) []byte {
	if !mayBeTypeset(text) {
		return text
	}
	return bytes.Map(straightQuote, text)
}

// hasCurlyQuotes reports whether the first double quote is curly. In JSON, any later one may be a string's content.
func hasCurlyQuotes(text []byte) bool {
	if !mayBeTypeset(text) {
		return false
	}
	i := bytes.IndexAny(text, `"“”„`)
	return i >= 0 && text[i] != '"'
}

// plainJSON is for a stream of JSON that a page has typeset.
func plainJSON(curled bool) transform.Transformer {
	invisible := runes.Predicate(func(r rune) bool { return plainSpace(r) < 0 })
	spaces := transform.Chain(runes.Remove(invisible), runes.Map(plainSpace))
	if curled {
		return transform.Chain(spaces, runes.Map(straightQuote))
	}
	return spaces
}

// readFenced reads each block of code, and each text between two blocks, like a file of its own.
func (f *file) readFenced(in *bufio.Reader) error {
	for blocks := (&fencedBlocks{in: in}); !blocks.atEnd; {
		f.linesBefore, blocks.atFence = blocks.lines, false
		if err := f.readBlock(bufio.NewReaderSize(blocks, headBytes)); err != nil && !errors.Is(err, ErrEmpty) {
			return err
		}
	}
	return nil
}

// fencedBlocks reads up to the next fence, and goes on once atFence is cleared.
type fencedBlocks struct {
	in             *bufio.Reader
	unread         []byte
	lines          int
	midLine        bool
	atFence, atEnd bool
}

func (b *fencedBlocks) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		if b.atFence || b.atEnd {
			return 0, io.EOF
		}
		line, err := b.in.ReadSlice('\n')
		if b.atEnd = errors.Is(err, io.EOF); err == nil {
			b.lines++
		} else if !b.atEnd && !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
		if b.atFence = !b.midLine && fence.Match(line); !b.atFence {
			b.unread = line
		}
		b.midLine = err != nil
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}
