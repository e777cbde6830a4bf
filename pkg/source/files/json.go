package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// jsonStream reads JSON values, and the items of arrays and lists, one at a time.
type jsonStream struct {
	*file
	decoder *json.Decoder
	// start is the offset of the value being read.
	start int64
	// lines counts the line ends that the decoder has been given.
	lines lineCounter
}

type lineCounter int

func (c *lineCounter) Write(text []byte) (int, error) {
	*c += lineCounter(bytes.Count(text, []byte("\n")))
	return len(text), nil
}

// line returns the number of the line that the decoder has come to.
func (s *jsonStream) line() int {
	var ahead lineCounter
	_, _ = io.Copy(&ahead, s.decoder.Buffered()) // both are in memory
	return s.linesBefore + int(s.lines-ahead) + 1
}

func (f *file) readJSON(in io.Reader) error {
	s := &jsonStream{file: f}
	s.decoder = json.NewDecoder(&checkedReader{reader: io.TeeReader(in, &s.lines), check: func(count int64) error {
		if count-s.start > MaxLineBytes {
			return errLongLine
		}
		return nil
	}})
	for {
		s.start = s.decoder.InputOffset()
		opening, err := s.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case opening == json.Delim('['):
			err = s.readItems(metav1.TypeMeta{})
		case opening == json.Delim('{'):
			err = s.readFields()
		default:
			err = errors.New("it is neither an object nor an array")
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file ends before the value does")
		}
		if err != nil {
			return fmt.Errorf("the JSON value at byte %d: %w", s.start, err)
		}
	}
}

// readItems reads the rest of an array.
func (s *jsonStream) readItems(list metav1.TypeMeta) error {
	var item json.RawMessage
	for s.decoder.More() {
		s.start = s.decoder.InputOffset()
		if err := s.decoder.Decode(&item); err != nil {
			return err
		}
		s.current = lineRange{text: item, firstLine: s.line() - bytes.Count(item, []byte("\n"))}
		if err := s.readRecord(item, &list); err != nil {
			return err
		}
	}
	_, err := s.decoder.Token()
	return err
}

// readFields reads the rest of an object, which is a list if it has items.
func (s *jsonStream) readFields() error {
	fields := map[string]json.RawMessage{}
	firstLine := s.line()
	for s.decoder.More() {
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if key == "items" {
			err = s.readList(fields)
			fields[key] = json.RawMessage("[]")
		} else {
			var value json.RawMessage
			err = s.decoder.Decode(&value)
			fields[key] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.decoder.Token(); err != nil {
		return err
	}
	whole, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	s.current = lineRange{firstLine: firstLine}
	return s.readRecord(whole, nil)
}

// readList reads the items of a list, whose earlier fields may give their type.
func (s *jsonStream) readList(fields map[string]json.RawMessage) error {
	switch opening, err := s.decoder.Token(); {
	case err != nil || opening == nil:
		return err
	case opening != json.Delim('['):
		return errors.New("its items are not an array")
	}
	return s.readItems(metav1.TypeMeta{
		APIVersion: strings.Trim(string(fields["apiVersion"]), `"`), Kind: strings.Trim(string(fields["kind"]), `"`),
	})
}
