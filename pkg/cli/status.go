package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/ownerfix/ownerfix/pkg/status"
)

const (
	// statusWidth bounds the screen even in a pipe, so that it can be pasted into a ticket.
	statusWidth = 120
	// shownPerAccount keeps an operator that is blocked in every namespace from hiding the others.
	shownPerAccount = 3
)

type statusCommand struct {
	*plugin
	format outputFormat
	all    bool
}

func (p *plugin) statusCommand() *cobra.Command {
	c := &statusCommand{plugin: p}
	command := &cobra.Command{
		Use:   "status",
		Short: "Show whether ownerfix works, and which operators are blocked",
		Long: "Show whether the controller, granting, Git and the witness work. Then list each blocked operator, " +
			"with what it lacks, since when, whether that adds power, and the command to run next.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return c.run(command.Context()) },
	}
	command.Flags().BoolVar(&c.all, "all", false,
		fmt.Sprintf("List more than %d problems for an operator", shownPerAccount))
	c.format.bind(command)
	return command
}

func (c *statusCommand) run(ctx context.Context) error {
	namespace, err := c.namespace()
	if err != nil {
		return err
	}
	cluster, err := c.setupCluster()
	if err != nil {
		return err
	}
	report, err := status.Read(ctx, cluster)
	switch {
	case meta.IsNoMatchError(err):
		return fmt.Errorf(
			"ownerfix is not installed in this cluster (%w); to install it: oc ownerfix setup --image=IMAGE", err)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w\nstatus needs the ClusterRole ownerfix-viewer. "+
			"For your own namespace: oc ownerfix explain -n NAMESPACE", err)
	case err != nil:
		return err
	}
	report.Blocked = slices.DeleteFunc(report.Blocked, func(b status.Blocked) bool {
		return namespace != "" && b.Namespace != namespace && !strings.HasPrefix(b.Account, namespace+"/")
	})
	if c.format != formatTable {
		return c.format.encode(c.Out, report)
	}
	out := wrapping{c.Out, min(cmp.Or(c.prose.width, statusWidth), statusWidth)}
	printCheck(out, "Controller", report.Controller)
	printCheck(out, "Granting", report.Granting)
	printCheck(out, "Git", report.Git)
	printCheck(out, "Witness", report.Witness)
	printBlocked(out, report.Blocked, c.all, time.Now())
	return nil
}

func printCheck(out io.Writer, name string, check status.Check) {
	text := check.State + ". " + check.Message
	if check.Next != "" {
		text += " To change that: " + check.Next
	}
	fmt.Fprintf(out, "%-13s%s\n", name+":", text)
}

func printBlocked(out io.Writer, blocked []status.Blocked, all bool, now time.Time) {
	if len(blocked) == 0 {
		fmt.Fprintln(out, "\nNo operator is known to be blocked.")
	}
	total, seen := map[string]int{}, map[string]int{}
	for _, b := range blocked {
		total[b.Account]++
	}
	for _, b := range blocked {
		account := cmp.Or(b.Account, "An unknown account")
		seen[b.Account]++
		switch {
		case all || seen[b.Account] <= shownPerAccount:
			fmt.Fprintf(out, "\n%s %s\n", account, b.Problem)
			fmt.Fprintf(out, "  Blocked for %s. %s%s\n", duration.HumanDuration(now.Sub(b.Since.Time)),
				describePower(b.AddsPower), b.Cause)
			fmt.Fprintf(out, "  Next: %s\n", b.Next)
		case seen[b.Account] == total[b.Account]:
			fmt.Fprintf(out, "\n%s has %d more. To list them: oc ownerfix status --all\n", account,
				total[b.Account]-shownPerAccount)
		}
	}
}

func describePower(addsPower *bool) string {
	switch {
	case addsPower == nil:
		return ""
	case *addsPower:
		return "The permission adds power. "
	default:
		return "The permission adds no power. "
	}
}
