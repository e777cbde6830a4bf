package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
)

// printable keeps control characters, which any log or name may hold, from the terminal. All that
// the commands print goes through one.
type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	_, err := p.Writer.Write(bytes.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text))
	return len(text), err
}

func bindYes(command *cobra.Command, yes *bool) {
	command.Flags().BoolVarP(yes, "yes", "y", false, "Do not ask")
}

// confirm asks, unless --yes was given. Any answer but yes declines, and so does the end of the input.
func (p *plugin) confirm(question string, yes bool) error {
	if yes {
		return nil
	}
	fmt.Fprint(p.ErrOut, question+" [y/N] ")
	answer := bufio.NewScanner(p.In)
	if answer.Scan() && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer.Text()))) {
		return nil
	}
	fmt.Fprintln(p.ErrOut, "Nothing was changed. To go ahead without being asked, add --yes.")
	return exitCode(exitDeclined)
}

// progress draws a bar on a terminal, and nothing elsewhere.
type progress struct {
	terminal *os.File
	bar      *progressbar.ProgressBar
}

// begin starts a bar, or with a total of -1 a spinner. The description must be the plugin's own text.
func (p *progress) begin(description string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	p.end()
	p.bar = progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetDescription(description), progressbar.OptionSetWriter(p.terminal),
		progressbar.OptionSetVisibility(printers.IsTerminal(p.terminal)), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))...)
	return p.bar
}

// clear makes room for a line of text. A bar that cannot be drawn is no reason to fail.
func (p *progress) clear() {
	if p.bar != nil && printers.IsTerminal(p.terminal) {
		_ = p.bar.Clear()
	}
}

func (p *progress) end() {
	p.clear()
	p.bar = nil
}
