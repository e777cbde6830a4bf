package gitops

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
)

// decision is one line of the log, but for its namespaces.
type decision struct{ message, account, permission, reason, url string }

func (d decision) log(ctx context.Context, scopes map[string][]string) {
	logr.FromContextOrDiscard(ctx).Info(d.message, "account", d.account, "permission", d.permission,
		"namespace", strings.Join(slices.Sorted(maps.Keys(scopes)), ","), "reason", d.reason, "url", d.url)
}

// titleParts finds the account and the permission in a pull request's title.
var titleParts = regexp.MustCompile(`Allow (\S+) to (\S+ \S+) \(`)

// logWrite logs a change that ownerfix has made to a pull request. given is empty if its commit does not say where it
// gives the permission.
func (p *pass) logWrite(ctx context.Context, message string, pr forge.PullRequest, given map[string][]string, why string) {
	d := decision{message: message, reason: why, url: pr.URL}
	if proposal := p.proposals[pr.Branch]; proposal != nil {
		d.account, d.permission = proposal.Account.String(), proposal.Permission.String()
		if len(given) == 0 {
			given = scopes(slices.Concat(proposal.Needed, proposal.Settled))
		}
	} else if match := titleParts.FindStringSubmatch(pr.Title); match != nil {
		// Its Remediations are gone.
		d.account, d.permission = match[1], match[2]
	}
	d.log(ctx, given)
}

// logStatuses logs the decisions that write nothing to the forge. It compares with the stored statuses, so that each
// is logged once, across restarts too.
func logStatuses(ctx context.Context, statuses map[string]*v1alpha1.PullRequestStatus, proposals []*Proposal) {
	for _, proposal := range proposals {
		affected := map[decision][]*v1alpha1.Remediation{}
		for _, r := range slices.Concat(proposal.Needed, proposal.Settled) {
			after := statuses[r.Name]
			if message := describeTransition(r.Status.PullRequest, after); message != "" {
				d := decision{message, proposal.Account.String(), proposal.Permission.String(), after.Message, after.URL}
				affected[d] = append(affected[d], r)
			}
		}
		for d, remediations := range affected {
			d.log(ctx, scopes(remediations))
		}
	}
}

// describeTransition returns the log message for a change of status, or "" if it needs none.
func describeTransition(before, after *v1alpha1.PullRequestStatus) string {
	switch before = cmp.Or(before, &v1alpha1.PullRequestStatus{}); {
	case after == nil:
		return ""
	case after.Reason == v1alpha1.ReasonNotApplied && before.Reason != after.Reason:
		return "A merged permission has not reached the cluster"
	case after.State == v1alpha1.PullRequestMerged && before.State != after.State:
		return "The repository has the permission"
	case after.State == v1alpha1.PullRequestDeclined && before.State != after.State:
		return "A person declined a pull request"
	case after.State == v1alpha1.PullRequestPending && before.Message != after.Message && after.Message != messageWaiting:
		return "Postponed a pull request"
	default:
		return ""
	}
}
