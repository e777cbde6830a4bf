package gitops

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/pkg/gitops/manifest"
)

// A closed pull request is a person's no unless its title has one of these tags.
const (
	tagWithdrawn = "[withdrawn]"
	tagRetry     = "[retry]"
)

func hasTag(pr forge.PullRequest, tag string) bool {
	return strings.Contains(strings.ToLower(pr.Title), tag)
}

func isDeclined(pr forge.PullRequest) bool {
	return pr.State == forge.Closed && !hasTag(pr, tagWithdrawn) && !hasTag(pr, tagRetry)
}

// propose opens the pull request, or keeps it current.
func (p *pass) propose(ctx context.Context, proposal *Proposal) error {
	branch := p.branch(proposal)
	if last := p.history[branch].PullRequest; isDeclined(last) {
		p.set(v1alpha1.PullRequestDeclined, last.URL, messageDeclined, proposal.Needed...)
		return nil
	}
	pr, isOpen := p.open[branch]
	// Every forge closes a pull request whose branch has gone, in a moment.
	if isOpen && p.heads[branch].IsZero() {
		return nil
	}
	change, missing, held, err := p.plan(ctx, proposal)
	if err != nil {
		return err
	}
	if isOpen && len(missing) == 0 {
		// A forge moves the base before it marks a pull request as merged.
		if p.clock.Since(p.loadedAt) < p.period {
			return nil
		}
		return p.withdraw(ctx, branch, mootHeld)
	}
	p.noteHeld(held)
	switch {
	case len(missing) == 0:
		return nil
	// A forge acts on a deleted branch a little later, and would close the successor as if a person had.
	case !isOpen && p.clock.Since(p.history[branch].ClosedAt).Abs() < p.period:
		p.set(v1alpha1.PullRequestPending, "", messageWaiting, missing...)
		return nil
	case !isOpen && len(p.open) >= int(p.spec.MaxOpen):
		p.set(v1alpha1.PullRequestPending, "", fmt.Sprintf(messageLimit, p.spec.MaxOpen), missing...)
		return nil
	}

	head, err := p.tip(ctx, branch)
	switch {
	case err != nil:
		return err
	case head.edited && isOpen:
		return p.leaveAlone(ctx, pr, missing)
	case head.edited:
		p.set(v1alpha1.PullRequestPending, "", fmt.Sprintf(messageBranchTaken, branch), missing...)
		return nil
	case isOpen && pr.Base != p.base:
		return p.withdraw(ctx, branch, mootRebased)
	}
	return p.publish(ctx, head, text{Proposal: proposal, Missing: missing, Change: change, Cluster: p.spec.ClusterName, Identity: p.identity})
}

// plan returns the change, the Remediations that it is for, and those that the repository holds already.
func (p *pass) plan(ctx context.Context, proposal *Proposal) (change *manifest.Change, missing, held []*v1alpha1.Remediation, err error) {
	wanted := slices.DeleteFunc(slices.Clone(proposal.Needed), p.awaitsRollout)
	if len(wanted) == 0 {
		return nil, nil, nil, nil
	}
	if err := p.load(ctx, p.git, p.heads[p.base], p.clock.Now()); err != nil {
		return nil, nil, nil, err
	}
	request := manifest.Request{
		Account: proposal.Account, Permission: proposal.Permission, Scopes: scopes(wanted),
		OwnRoles: proposal.OwnRoles, Dir: path.Join(".", path.Clean("/"+p.spec.Path)),
	}
	if change, err = p.index.Plan(request); err != nil {
		return nil, nil, nil, err
	}
	for _, r := range wanted {
		scope := r.Spec.Namespace
		if _, asked := request.Scopes[scope]; !asked {
			scope = ""
		}
		if slices.Contains(change.Held, scope) {
			held = append(held, r)
		} else {
			missing = append(missing, r)
		}
	}
	return change, missing, held, nil
}

// publish pushes the change and writes the text, each only if it differs from what is there.
func (p *pass) publish(ctx context.Context, head tip, t text) error {
	branch := p.branch(t.Proposal)
	pr, isOpen := p.open[branch]
	// Without a pull request, a commit on an older base may be one that was merged and then reverted.
	if head.change != digest(t.Change.Files) || (!isOpen && head.parent != p.snapshot.Hash) {
		if err := p.push(ctx, branch, t); err != nil {
			return err
		}
	}
	body, stamp := t.body()
	var err error
	switch {
	case !isOpen:
		// The forge may act on a request whose answer is lost.
		delete(p.history, branch)
		if pr, err = p.forge.Create(ctx, forge.PullRequest{Branch: branch, Base: p.base, Title: t.title(), Body: body}); err != nil {
			return fmt.Errorf("opening the pull request: %w", err)
		}
		p.remember(branch, pr)
	// The stamp stands for the text, which the forge may have tidied and a person may have added to.
	case !strings.Contains(pr.Body, stamp) || hasTag(pr, tagWithdrawn) || hasTag(pr, tagRetry):
		pr.Title, pr.Body = t.title(), body
		if err := p.forge.Update(ctx, pr); err != nil {
			return fmt.Errorf("updating %s: %w", pr.URL, err)
		}
	}
	p.set(v1alpha1.PullRequestOpen, pr.URL, messageOpen, t.Missing...)
	return nil
}

// leaveAlone is for a pull request with a person's commit. Namespaces that it lacks wait for the next.
func (p *pass) leaveAlone(ctx context.Context, pr forge.PullRequest, missing []*v1alpha1.Remediation) error {
	for _, r := range missing {
		if status := *p.statuses[r.Name]; p.showsOpen(r) && status.URL == pr.URL {
			status.Message = messageEdited
			p.statuses[r.Name] = &status
		} else {
			p.set(v1alpha1.PullRequestPending, pr.URL, messageAfterEdited, r)
		}
	}
	if !hasTag(pr, tagWithdrawn) {
		return nil
	}
	// It is needed again, so closing it would be a no again.
	pr.Title = strings.TrimSpace(strings.Replace(pr.Title, tagWithdrawn, "", 1))
	return p.forge.Update(ctx, pr)
}

// withdraw closes a pull request with a comment, and deletes its branch. One that a person has
// committed to gets only the comment and the tag, and one that a person has reopened nothing.
func (p *pass) withdraw(ctx context.Context, branch, why string) error {
	pr := p.open[branch]
	if hasTag(pr, tagWithdrawn) || p.heads[branch].IsZero() {
		return nil
	}
	head, err := p.tip(ctx, branch)
	if err != nil {
		return err
	}
	// It may have been merged or declined since it was listed, which the tag must not hide.
	if err := p.lookUp(ctx, branch); err != nil || p.open[branch].Number != pr.Number {
		return err
	}
	comment := "ownerfix is closing this pull request. " + why + "\n\nIt opens a new one if the permission is needed again."
	pr.Title, pr.State, pr.ClosedAt = tagWithdrawn+" "+pr.Title, forge.Closed, p.clock.Now()
	if head.edited {
		comment, pr.State = "ownerfix no longer needs this pull request. "+why+"\n\nIt stays open because a person has committed to its branch.", forge.Open
	}
	if !p.explained[pr.Number] {
		if err := p.forge.Comment(ctx, pr.Number, comment); err != nil {
			return fmt.Errorf("commenting on %s: %w", pr.URL, err)
		}
		p.explained[pr.Number] = true
	}
	if err := p.forge.Update(ctx, pr); err != nil {
		return fmt.Errorf("closing %s: %w", pr.URL, err)
	}
	delete(p.explained, pr.Number)
	p.remember(branch, pr)
	if head.edited {
		return nil
	}
	return p.git.Delete(ctx, branch, head.hash)
}
