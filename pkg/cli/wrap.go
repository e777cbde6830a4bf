package cli

import (
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// wrapping breaks lines of prose at spaces, to fit a width. Each Write must start a line, so tables,
// YAML and JSON do not go through it. With a width of zero it changes nothing.
type wrapping struct {
	io.Writer
	width int
}

// widthOf returns $COLUMNS, or else the terminal's width. It returns zero for a pipe or a file, whose
// reader is better served by whole lines.
func widthOf(file *os.File) int {
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && columns > 0 {
		return columns
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}

func (w wrapping) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		if w.width > 0 && utf8.RuneCountInString(line) > w.width {
			lines[i] = wrapLine(line, w.width)
		}
	}
	_, err := io.WriteString(w.Writer, strings.Join(lines, "\n"))
	return len(text), err
}

var (
	// lineLabel is a line's indent, and the label that two or more spaces set off from the text.
	lineLabel = regexp.MustCompile(`^ *(\S+( \S+){0,2}  +|[A-Z]\w+: )?`)
	// trailingCommand is what a reader will paste: it starts the text or follows a colon, and ends the line.
	trailingCommand = regexp.MustCompile(`(?:^|: )((?:oc |kubectl |helm |--rbac |// ?\+kubebuilder:).*)$`)
)

// wrapLine continues the text under its own start. A command is never broken, since a pasted line
// break would run half of it.
func wrapLine(line string, width int) string {
	label := lineLabel.FindString(line)
	text, command := line[len(label):], ""
	if match := trailingCommand.FindStringSubmatchIndex(text); match != nil {
		text, command = text[:match[2]], text[match[2]:]
	}
	words := strings.Fields(text)
	if command != "" {
		words = append(words, command)
	}
	column := utf8.RuneCountInString(label)
	indent := min(column, width/2)
	var out strings.Builder
	out.WriteString(label)
	for i, word := range words {
		length := utf8.RuneCountInString(word)
		switch {
		case i == 0:
		case column+1+length > width:
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += length
	}
	return out.String()
}
