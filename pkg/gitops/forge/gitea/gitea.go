// Package gitea is the client for Gitea and Forgejo.
package gitea

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"slices"

	"code.gitea.io/sdk/gitea"

	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
)

// Client implements gitops.Forge. It is not safe for concurrent use, as the SDK keeps the context.
type Client struct {
	api                *gitea.Client
	http               *http.Client
	server             *url.URL
	owner, name, token string
}

// New returns a client. What comes before the owner in the address is the server's own path.
func New(address forge.Address, credentials forge.Credentials, client *http.Client) (*Client, error) {
	owner := len(address.Path) - 2
	server := address.Server.JoinPath(address.Path[:owner]...)
	// An empty version turns off the SDK's checks, which cannot read Forgejo's numbering.
	api, err := gitea.NewClient(server.String(),
		gitea.SetToken(credentials.Token), gitea.SetHTTPClient(client), gitea.SetGiteaVersion(""))
	return &Client{
		api: api, http: client, server: server, owner: address.Path[owner], name: address.Path[owner+1],
		token: credentials.Token,
	}, err
}

// GitLogin implements gitops.Forge.
func (c *Client) GitLogin(context.Context) (user, password string, err error) {
	return "ownerfix", c.token, nil
}

// ListOpen implements gitops.Forge.
func (c *Client) ListOpen(ctx context.Context) (open []forge.PullRequest, err error) {
	for pr, err := range c.list(ctx, gitea.StateOpen) {
		if err != nil {
			return nil, err
		}
		open = append(open, pr)
	}
	return open, nil
}

// Latest implements gitops.Forge. Gitea cannot filter a list by branch, so one walk serves them all.
func (c *Client) Latest(ctx context.Context, branches ...string) (map[string]forge.PullRequest, error) {
	latest := map[string]forge.PullRequest{}
	for pr, err := range c.list(ctx, gitea.StateAll) {
		if err != nil {
			return nil, err
		}
		if _, found := latest[pr.Branch]; !found && slices.Contains(branches, pr.Branch) {
			latest[pr.Branch] = pr
		}
		if len(latest) == len(branches) {
			break
		}
	}
	return latest, nil
}

// list yields the pull requests that come from no fork, newest first.
func (c *Client) list(ctx context.Context, state gitea.StateType) iter.Seq2[forge.PullRequest, error] {
	return func(yield func(forge.PullRequest, error) bool) {
		c.api.SetContext(ctx)
		for page := 1; page != 0; {
			pulls, response, err := c.api.ListRepoPullRequests(c.owner, c.name,
				gitea.ListPullRequestsOptions{
					State: state, ListOptions: gitea.ListOptions{Page: page, PageSize: forge.PageSize},
				})
			if err != nil {
				yield(forge.PullRequest{}, err)
				return
			}
			for _, pull := range pulls {
				if isLocal(pull) && !yield(convert(pull), nil) {
					return
				}
			}
			page = response.NextPage
		}
	}
}

// Create implements gitops.Forge.
func (c *Client) Create(ctx context.Context, pr forge.PullRequest) (forge.PullRequest, error) {
	c.api.SetContext(ctx)
	pull, _, err := c.api.CreatePullRequest(c.owner, c.name,
		gitea.CreatePullRequestOption{Title: pr.Title, Body: pr.Body, Head: pr.Branch, Base: pr.Base})
	if err != nil {
		return forge.PullRequest{}, err
	}
	pr.Number, pr.URL, pr.State = pull.Index, pull.HTMLURL, forge.Open
	return pr, nil
}

// Update implements gitops.Forge.
func (c *Client) Update(ctx context.Context, pr forge.PullRequest) error {
	edit := gitea.EditPullRequestOption{Title: pr.Title, Body: &pr.Body}
	if pr.State == forge.Closed {
		edit.State = new(gitea.StateClosed)
	}
	c.api.SetContext(ctx)
	_, _, err := c.api.EditPullRequest(c.owner, c.name, pr.Number, edit)
	return err
}

// Comment implements gitops.Forge.
func (c *Client) Comment(ctx context.Context, number int64, text string) error {
	c.api.SetContext(ctx)
	_, _, err := c.api.CreateIssueComment(c.owner, c.name, number, gitea.CreateIssueCommentOption{Body: text})
	return err
}

// isLocal is also false for the null that Gitea lists for a pull request that it cannot load.
func isLocal(pull *gitea.PullRequest) bool {
	return pull != nil && pull.Head != nil && pull.Base != nil && pull.Head.RepoID == pull.Base.RepoID
}

func convert(pull *gitea.PullRequest) forge.PullRequest {
	// Once a branch is deleted, only Name still holds its name.
	pr := forge.PullRequest{
		Number: pull.Index, URL: pull.HTMLURL, Branch: pull.Head.Name, Base: pull.Base.Name,
		Title: pull.Title, Body: pull.Body, State: forge.Open,
	}
	switch {
	case pull.HasMerged:
		pr.State = forge.Merged
	case pull.State == gitea.StateClosed:
		pr.State = forge.Closed
	}
	if at := cmp.Or(pull.Merged, pull.Closed); at != nil {
		pr.ClosedAt = *at
	}
	return pr
}
