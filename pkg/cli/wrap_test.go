package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrapping(t *testing.T) {
	for name, test := range map[string]struct {
		width      int
		text, want string
	}{
		"a pipe gets whole lines":      {0, "one two three four\n", "one two three four\n"},
		"a line that fits is the same": {20, "one   two\n\nAsk? ", "one   two\n\nAsk? "},
		"prose":                        {9, "one two three four\n", "one two\nthree\nfour\n"},
		"text goes on under itself": {
			24, "Power:     one two three four\n", "Power:     one two three\n           four\n",
		},
		"the longest label": {
			24, "Requester: one two three four\n", "Requester: one two three\n           four\n",
		},
		"an indent is kept":       {12, "  one two three\n", "  one two\n  three\n"},
		"runes are counted":       {7, "äää ööö üüü", "äää ööö\nüüü"},
		"a long word stays whole": {5, "a widgets.example.com b", "a\nwidgets.example.com\nb"},
		"a command stays whole": {
			20, "To list them: oc get  pods -n widgets\n", "To list them:\noc get  pods -n widgets\n",
		},
		"a command stays by its label": {20, "Verify:  oc auth can-i get pods\n", "Verify:  oc auth can-i get pods\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			written, err := io.WriteString(wrapping{&out, test.width}, test.text)
			require.NoError(t, err)
			assert.Equal(t, len(test.text), written)
			assert.Equal(t, test.want, out.String())
		})
	}
}
