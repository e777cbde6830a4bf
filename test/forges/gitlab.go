package forges

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
)

type gitlabRequest struct {
	// ID is unique on the server, and IID in the project.
	ID            int64     `json:"id"`
	IID           int64     `json:"iid"`
	URL           string    `json:"web_url"`
	State         string    `json:"state"`
	StateEvent    string    `json:"state_event,omitempty"`
	Title         string    `json:"title"`
	Description   string    `json:"description"`
	MergedAt      time.Time `json:"merged_at,omitzero"`
	ClosedAt      time.Time `json:"closed_at,omitzero"`
	SourceBranch  string    `json:"source_branch"`
	TargetBranch  string    `json:"target_branch"`
	SourceProject int       `json:"source_project_id"`
	TargetProject int       `json:"target_project_id"`
	AutoMerge     bool      `json:"merge_when_pipeline_succeeds"`
	HasConflicts  bool      `json:"has_conflicts"`
	AddLabels     string    `json:"add_labels,omitempty"`
}

type gitlabApprovals struct {
	Approved   bool       `json:"approved"`
	ApprovedBy []struct{} `json:"approved_by"`
}

func toGitLab(pull *storedPull) gitlabRequest {
	out := gitlabRequest{
		ID: 9000 + pull.Number, IID: pull.Number, URL: pull.URL, State: string(pull.State),
		Title: pull.Title, Description: strings.TrimSpace(pull.Body),
		SourceBranch: pull.Branch, TargetBranch: pull.Base, SourceProject: pull.source, TargetProject: repoID,
		AutoMerge: pull.autoMerge,
	}
	switch pull.State {
	case forge.Open:
		out.State = "opened"
	case forge.Merged:
		out.MergedAt = pull.ClosedAt
	default:
		out.ClosedAt = pull.ClosedAt
	}
	return out
}

// NewGitLab returns a project in a subgroup, on a stand-in for GitLab's REST API.
func NewGitLab(t testing.TB, options Options) *StandIn {
	t.Helper()
	s := newStandIn(t, options, v1alpha1.ProviderGitLab, "platform/fleet/cluster", "oauth2")
	route := func(method, path string, serve http.HandlerFunc) {
		s.handle(method+" /api/v4/projects/"+url.PathEscape(s.path)+"/merge_requests"+path, "Private-Token", "", serve)
	}
	route(http.MethodGet, "", func(w http.ResponseWriter, r *http.Request) {
		state, source := cmp.Or(r.URL.Query().Get("state"), "all"), r.URL.Query().Get("source_branch")
		pulls, next := s.page(r, func(pull *storedPull) bool {
			return (state == "all" || state == toGitLab(pull).State) && (source == "" || source == pull.Branch)
		})
		if next != 0 {
			w.Header().Set("X-Next-Page", strconv.Itoa(next))
		}
		listed := []gitlabRequest{}
		for _, pull := range pulls {
			listed = append(listed, toGitLab(pull))
		}
		reply(w, http.StatusOK, listed)
	})
	route(http.MethodPost, "", func(w http.ResponseWriter, r *http.Request) {
		in := decode[gitlabRequest](r)
		pr := forge.PullRequest{Title: in.Title, Body: in.Description, Branch: in.SourceBranch, Base: in.TargetBranch}
		if pull := s.add(pr, repoID); pull != nil {
			reply(w, http.StatusCreated, toGitLab(pull))
		} else {
			reply(w, http.StatusConflict, message{"Another open merge request already exists for this source branch"})
		}
	})
	route(http.MethodPut, "/{number}", s.withPull(func(w http.ResponseWriter, r *http.Request, pull *storedPull) {
		in := decode[gitlabRequest](r)
		pull.Title, pull.Body = cmp.Or(in.Title, pull.Title), cmp.Or(in.Description, pull.Body)
		if in.AddLabels != "" {
			pull.Labels = append(pull.Labels, strings.Split(in.AddLabels, ",")...)
		}
		if in.StateEvent == "close" {
			pull.State, pull.ClosedAt = forge.Closed, time.Now()
		}
		reply(w, http.StatusOK, toGitLab(pull))
	}))
	route(http.MethodGet, "/{number}", s.withPull(func(w http.ResponseWriter, r *http.Request, pull *storedPull) {
		out := toGitLab(pull)
		out.HasConflicts = s.conflicts(r, pull)
		reply(w, http.StatusOK, out)
	}))
	route(http.MethodGet, "/{number}/approvals", s.withPull(func(w http.ResponseWriter, _ *http.Request, pull *storedPull) {
		// No approval is required, so it counts as approved from the start.
		out := gitlabApprovals{Approved: true, ApprovedBy: []struct{}{}}
		if pull.approved {
			out.ApprovedBy = append(out.ApprovedBy, struct{}{})
		}
		reply(w, http.StatusOK, out)
	}))
	route(http.MethodPost, "/{number}/notes", s.withPull(comment))
	return s
}
