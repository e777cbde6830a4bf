package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/project"
)

func bindFix(command *cobra.Command, dir *string) {
	command.Flags().StringVar(dir, "fix", "", "Add the missing rules to the operator's source in this `DIR`")
	cobra.CheckErr(command.MarkFlagDirname("fix"))
}

// loadFixDir reads the source that --fix names.
func (p *plugin) loadFixDir(ctx context.Context, namespace, dir string) (*project.Project, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("--fix: %s is not a directory", dir)
	}
	source, err := p.loadProject(ctx, namespace, []string{dir}, p.warn)
	if err != nil {
		return nil, err
	}
	return source, source.AssumeCharts()
}

// fixOutcome says what --fix left to a person.
type fixOutcome struct {
	// unfixed holds those permissions, and unplaced counts the ones for which the source has no place.
	unfixed  map[string]bool
	unplaced int
}

// fixSource adds permissions that were found missing elsewhere.
func (p *plugin) fixSource(
	out io.Writer, source *project.Project, dir string, specs []v1alpha1.RemediationSpec,
) (fixOutcome, error) {
	var wants []project.Want
	var unplaced []string
	for _, spec := range specs {
		want, err := source.Want(spec.ServiceAccount, spec.Permission)
		switch {
		case err != nil:
			p.warn(fmt.Sprintf("%s: %v", dir, err))
			unplaced = append(unplaced, spec.Permission.String())
		case want.IsMet():
			field(out, "Unchanged", fmt.Sprintf("%s has %s already. Is an older version installed?", dir, spec.Permission))
		default:
			wants = append(wants, want)
		}
	}
	unfixed, err := p.applyFixes(out, source, dir, wants)
	for _, permission := range unplaced {
		unfixed[permission] = true
	}
	return fixOutcome{unfixed, len(unplaced)}, err
}

// applyFixes changes the source, and says what it did. It returns the permissions that are left to a person.
func (p *plugin) applyFixes(
	out io.Writer, source *project.Project, dir string, wants []project.Want,
) (map[string]bool, error) {
	changes, err := source.Fix(dir, wants)
	unfixed := map[string]bool{}
	for _, change := range changes {
		if change.Manual == "" {
			field(out, "Changed", fmt.Sprintf("%s: added %s", change.File, change.Permission), change.Note)
			continue
		}
		unfixed[change.Permission.String()] = true
		field(out, "To do", change.File+": "+change.Manual)
		// The lines are for pasting, so they keep their own indent.
		fmt.Fprint(unwrapped(out), change.Lines)
	}
	return unfixed, err
}
