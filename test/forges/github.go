package forges

import (
	"cmp"
	"crypto/rsa"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
)

type githubPull struct {
	Number   int64        `json:"number"`
	URL      string       `json:"html_url"`
	State    string       `json:"state"`
	Title    string       `json:"title"`
	Body     string       `json:"body"`
	MergedAt time.Time    `json:"merged_at,omitzero"`
	ClosedAt time.Time    `json:"closed_at,omitzero"`
	Head     githubBranch `json:"head"`
	Base     githubBranch `json:"base"`
	// AutoMerge is null unless it is on, and Mergeable is absent from a list.
	AutoMerge *struct{} `json:"auto_merge"`
	Mergeable *bool     `json:"mergeable,omitempty"`
}

type githubReview struct {
	State string `json:"state"`
	User  struct {
		ID int `json:"id"`
	} `json:"user"`
}

type githubBranch struct {
	Ref  string `json:"ref"`
	Repo struct {
		ID int `json:"id"`
	} `json:"repo"`
}

func toGitHub(pull *storedPull) githubPull {
	out := githubPull{
		Number: pull.Number, URL: pull.URL, State: "closed", Title: pull.Title, Body: pull.Body, ClosedAt: pull.ClosedAt,
	}
	switch pull.State {
	case forge.Open:
		out.State, out.ClosedAt = "open", time.Time{}
	case forge.Merged:
		out.MergedAt = pull.ClosedAt
	}
	if pull.autoMerge {
		out.AutoMerge = &struct{}{}
	}
	out.Head.Ref, out.Head.Repo.ID, out.Base.Ref, out.Base.Repo.ID = pull.Branch, pull.source, pull.Base, repoID
	return out
}

// NewGitHub returns a repository on a stand-in for GitHub Enterprise Server's REST API.
func NewGitHub(t testing.TB, options Options) *StandIn {
	t.Helper()
	s := newStandIn(t, options, v1alpha1.ProviderGitHub, "platform/cluster", "x-access-token")
	route := func(method, path string, serve http.HandlerFunc) {
		s.handle(method+" /api/v3/repos/"+s.path+path, "Authorization", "Bearer ", serve)
	}
	route(http.MethodGet, "/pulls", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		state, head := cmp.Or(query.Get("state"), "open"), query.Get("head")
		pulls, next := s.page(r, func(pull *storedPull) bool {
			// GitHub ignores a head that lacks its owner.
			return (state == "all" || state == toGitHub(pull).State) &&
				(!strings.Contains(head, ":") || head == "platform:"+pull.Branch)
		})
		if next != 0 {
			query.Set("page", strconv.Itoa(next))
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.server.URL, r.URL.Path, query.Encode()))
		}
		listed := []githubPull{}
		for _, pull := range pulls {
			listed = append(listed, toGitHub(pull))
		}
		reply(w, http.StatusOK, listed)
	})
	route(http.MethodPost, "/pulls", func(w http.ResponseWriter, r *http.Request) {
		in := decode[struct{ Title, Body, Head, Base string }](r)
		pr := forge.PullRequest{Title: in.Title, Body: in.Body, Branch: in.Head, Base: in.Base}
		if pull := s.add(pr, repoID); pull != nil {
			reply(w, http.StatusCreated, toGitHub(pull))
		} else {
			reply(w, http.StatusUnprocessableEntity, message{"Validation Failed"})
		}
	})
	route(http.MethodPatch, "/pulls/{number}", s.withPull(func(w http.ResponseWriter, r *http.Request, pull *storedPull) {
		in := decode[struct{ Title, Body, State string }](r)
		pull.Title, pull.Body = cmp.Or(in.Title, pull.Title), cmp.Or(in.Body, pull.Body)
		pull.State = cmp.Or(forge.State(in.State), pull.State)
		pull.ClosedAt = time.Now()
		reply(w, http.StatusOK, toGitHub(pull))
	}))
	route(http.MethodGet, "/pulls/{number}", s.withPull(func(w http.ResponseWriter, r *http.Request, pull *storedPull) {
		out := toGitHub(pull)
		out.Mergeable = new(!s.conflicts(r, pull))
		reply(w, http.StatusOK, out)
	}))
	route(http.MethodGet, "/pulls/{number}/reviews",
		s.withPull(func(w http.ResponseWriter, _ *http.Request, pull *storedPull) {
			// One person has approved it and changed their mind. They may have changed it again, and then commented.
			reviews := []githubReview{{State: "APPROVED"}, {State: "CHANGES_REQUESTED"}}
			if pull.approved {
				reviews = append(reviews, githubReview{State: "APPROVED"}, githubReview{State: "COMMENTED"})
			}
			reply(w, http.StatusOK, reviews)
		}))
	route(http.MethodPost, "/issues/{number}/labels",
		s.withPull(func(w http.ResponseWriter, r *http.Request, pull *storedPull) {
			pull.Labels = append(pull.Labels, decode[[]string](r)...)
			reply(w, http.StatusOK, []struct{}{})
		}))
	route(http.MethodPost, "/issues/{number}/comments", s.withPull(comment))
	return s
}

// InstallApp has a GitHub stand-in hand its token to the App whose key this is.
func (s *StandIn) InstallApp(appID, installationID string, key *rsa.PublicKey) {
	route := "POST /api/v3/app/installations/" + installationID + "/access_tokens"
	s.mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims,
			func(*jwt.Token) (any, error) { return key, nil }, jwt.WithValidMethods([]string{"RS256"}))
		if err != nil || claims.Issuer != appID {
			reply(w, http.StatusUnauthorized, message{"A JSON web token could not be decoded"})
			return
		}
		reply(w, http.StatusCreated,
			map[string]string{"token": s.Token, "expires_at": time.Now().Add(time.Hour).Format(time.RFC3339)})
	})
}
