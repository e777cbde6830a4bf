package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
)

// The limits on input. JSON and YAML may besides nest 10,000 deep, which their decoders enforce.
const (
	// MaxLineBytes is for a line of text or YAML, and for one item of a JSON list.
	MaxLineBytes = 8 << 20
	// MaxDocumentBytes is for one item of a YAML list, and for any other YAML document.
	MaxDocumentBytes = 64 << 20
	// MaxArchiveDepth is for gzip and tar within each other.
	MaxArchiveDepth = 4
	// MaxInflatedBytes is for what one gzip stream holds.
	MaxInflatedBytes = 8 << 30
	// MaxInflation is for the ratio of a gzip stream's sizes, once it has passed MaxDocumentBytes.
	// No log comes near it.
	MaxInflation = 700
)

var (
	errLongLine     = fmt.Errorf("it is longer than the limit of %d MiB", MaxLineBytes>>20)
	errLongDocument = fmt.Errorf("the YAML document or item is larger than the limit of %d MiB", MaxDocumentBytes>>20)
	errTooNested    = fmt.Errorf("archives are nested deeper than the limit of %d", MaxArchiveDepth)
	errInflated     = fmt.Errorf("it decompresses to more than the limit of %d GiB; unpack it first", MaxInflatedBytes>>30)
	errInflation    = fmt.Errorf("it decompresses to more than the limit of %d times its size; if it is genuine, "+
		"unpack it first", MaxInflation)
)

func checkInflation(compressed, inflated int64) error {
	switch {
	case inflated > MaxInflatedBytes:
		return errInflated
	case inflated > MaxDocumentBytes && inflated > compressed*MaxInflation:
		return errInflation
	default:
		return nil
	}
}

// checkedReader counts the bytes read, and fails for good once check does.
type checkedReader struct {
	reader io.Reader
	check  func(count int64) error
	count  int64
	err    error
}

func (g *checkedReader) Read(p []byte) (int, error) {
	if g.err == nil && g.check != nil {
		g.err = g.check(g.count)
	}
	if g.err != nil {
		return 0, g.err
	}
	n, err := g.reader.Read(p)
	g.count, g.err = g.count+int64(n), err
	return n, err
}

// eachLine calls visit with each line, with plain spaces and without its end, and its number. The
// bytes are valid during the call only.
func (f *file) eachLine(in io.Reader, visit func(line []byte, number int) error) error {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, 64<<10), MaxLineBytes+len("\r\n"))
	number := f.linesBefore + 1
	for ; scanner.Scan(); number++ {
		for line := range bytes.SplitSeq(bytes.TrimRight(scanner.Bytes(), "\r"), []byte("\r")) {
			if err := visit(plainSpaces(line), number); err != nil {
				// A failed read hands over a cut line, whose error is not the cause.
				return cmp.Or(scanner.Err(), err)
			}
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", number, errLongLine)
	}
	return scanner.Err()
}
