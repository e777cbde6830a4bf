package gitea

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"code.gitea.io/sdk/gitea"

	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
)

// Review reports whether an open pull request is approved or in conflict.
func (c *Client) Review(ctx context.Context, number int64) (forge.Review, error) {
	c.api.SetContext(ctx)
	pull, _, err := c.api.GetPullRequest(c.owner, c.name, number)
	if err != nil {
		return forge.Review{}, err
	}
	reviews, err := allPages(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return c.api.ListPullReviews(c.owner, c.name, number, gitea.ListPullReviewsOptions{ListOptions: page})
	})
	if err != nil {
		return forge.Review{}, err
	}
	// Gitea dismisses a person's earlier review when they give another.
	approves := func(r *gitea.PullReview) bool { return r.State == gitea.ReviewStateApproved && !r.Dismissed }
	review := forge.Review{Conflicts: !pull.Mergeable, Approved: slices.ContainsFunc(reviews, approves)}
	if !review.Approved {
		review.Approved, err = c.mergesByItself(ctx, number)
	}
	return review, err
}

// mergesByItself reads the timeline, the only place where the API shows a scheduled merge. It does so without the SDK,
// which cannot decode a timeline that has a label in it. Asked for no page, Gitea sends all of it.
func (c *Client) mergesByItself(ctx context.Context, number int64) (isScheduled bool, err error) {
	url := c.server.JoinPath("api/v1/repos", c.owner, c.name, "issues", fmt.Sprint(number), "timeline")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url.String(), nil)
	if err != nil {
		return false, err
	}
	request.Header.Set("Authorization", "token "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	var events []struct{ Type string }
	err = json.NewDecoder(response.Body).Decode(&events)
	for _, event := range events {
		if event.Type == "pull_scheduled_merge" || event.Type == "pull_cancel_scheduled_merge" {
			isScheduled = event.Type == "pull_scheduled_merge"
		}
	}
	return isScheduled, err
}

// Label adds labels to a pull request, and first creates those that the repository lacks.
func (c *Client) Label(ctx context.Context, number int64, labels []string) error {
	c.api.SetContext(ctx)
	existing, err := allPages(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return c.api.ListRepoLabels(c.owner, c.name, gitea.ListLabelsOptions{ListOptions: page})
	})
	if err != nil {
		return err
	}
	var ids []int64
	for _, name := range labels {
		if i := slices.IndexFunc(existing, func(label *gitea.Label) bool { return label.Name == name }); i >= 0 {
			ids = append(ids, existing[i].ID)
			continue
		}
		created, _, err := c.api.CreateLabel(c.owner, c.name, gitea.CreateLabelOption{Name: name, Color: "#ededed"})
		if err != nil {
			return err
		}
		ids = append(ids, created.ID)
	}
	_, _, err = c.api.AddIssueLabels(c.owner, c.name, number, gitea.IssueLabelsOption{Labels: ids})
	return err
}

// allPages reads until a page is empty, since these lists have no link to the next one.
func allPages[T any](list func(gitea.ListOptions) ([]T, *gitea.Response, error)) (all []T, err error) {
	for page := 1; ; page++ {
		items, _, err := list(gitea.ListOptions{Page: page, PageSize: forge.PageSize})
		if err != nil || len(items) == 0 {
			return all, err
		}
		all = append(all, items...)
	}
}
