package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

type uninstallCommand struct {
	*plugin
	keepGrants, dryRun, yes bool
}

func (p *plugin) uninstallCommand() *cobra.Command {
	c := &uninstallCommand{plugin: p}
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove all of ownerfix, and its grants",
		Long: "Remove the controller, however it was installed, with the witness, the fence, the grants, " +
			"every Denial, Remediation and decision, and what OLM leaves behind. " +
			"It shows what it will do, asks, and can be run again.",
		Example: "  oc ownerfix uninstall --keep-grants",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return c.run(command.Context()) },
	}
	command.Flags().BoolVar(&c.keepGrants, "keep-grants", false,
		"Copy each grant to a role and binding of your own, which stay")
	command.Flags().BoolVar(&c.dryRun, "dry-run", false, "Change nothing")
	bindYes(command, &c.yes)
	return command
}

func (c *uninstallCommand) run(ctx context.Context) error {
	namespace, err := c.namespace()
	if err != nil {
		return err
	}
	cluster, err := c.setupCluster()
	if err != nil {
		return err
	}
	removal, err := cluster.PlanRemoval(ctx, namespace, c.keepGrants)
	if err != nil {
		return err
	}
	if len(removal.Steps) == 0 {
		fmt.Fprintln(c.prose, "Nothing of ownerfix is in this cluster.")
		return nil
	}
	fmt.Fprintln(c.prose, "This will:")
	c.printSteps(removal.Steps)
	fmt.Fprintln(c.prose,
		"Every Denial, Remediation and decision is deleted, and so is all that a deleted namespace holds.")
	for _, shared := range removal.Shared {
		fmt.Fprintf(c.prose, "The namespace %s stays, since it may hold more than ownerfix.\n", shared)
	}
	if removal.Grants > 0 && !c.keepGrants {
		fmt.Fprintf(c.prose,
			"Grants withdrawn: %d. Their operators will be refused again, unless you add --keep-grants.\n",
			removal.Grants)
	}
	if c.dryRun {
		return nil
	}
	if err := c.confirm("Uninstall?", c.yes); err != nil {
		return err
	}
	if err := cluster.Remove(ctx, removal); err != nil {
		return err
	}
	fmt.Fprintln(c.prose, "ownerfix is uninstalled.")
	if removal.Grants > 0 && c.keepGrants {
		fmt.Fprintln(c.prose, "The grants are now yours: oc get rolebindings,clusterrolebindings -A -l ownerfix.io/kept")
	}
	return nil
}
