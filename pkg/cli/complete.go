package cli

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/approval"
)

// completeName offers the Remediations that lack this decision and, to approve, the ambiguous Denials.
func (c *decideCommand) completeName(
	command *cobra.Command, _ []string, _ string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	var remediations v1alpha1.RemediationList
	var denials v1alpha1.DenialList
	desk, err := c.desk()
	if err != nil || desk.Client.List(command.Context(), &remediations) != nil ||
		desk.Client.List(command.Context(), &denials) != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var names []cobra.Completion
	for _, r := range remediations.Items {
		if r.Spec.Approval != c.decision {
			names = append(names,
				cobra.CompletionWithDesc(r.Name, r.Spec.ServiceAccount.String()+": "+describePermission(r.Spec)))
		}
	}
	for _, d := range denials.Items {
		if c.decision == v1alpha1.Approved && d.Status.State == v1alpha1.DenialAmbiguous {
			names = append(names, "denial/"+d.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeOwner offers the candidates of the Denial that has been named.
func (c *decideCommand) completeOwner(
	command *cobra.Command, arguments []string, _ string,
) ([]cobra.Completion, cobra.ShellCompDirective) {
	desk, err := c.desk()
	if err != nil || len(arguments) == 0 {
		return nil, cobra.ShellCompDirectiveError
	}
	_, name := splitName(arguments[0])
	denial := &v1alpha1.Denial{}
	if err := desk.Client.Get(command.Context(), client.ObjectKey{Name: name}, denial); err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return approval.Candidates(denial), cobra.ShellCompDirectiveNoFileComp
}
