// Package forge holds what the clients of all forges share: the form of a pull request, the
// credentials, and the HTTP client with its failures.
package forge

import (
	"net/url"
	"strings"
	"time"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// State is where a pull request stands.
type State string

// A closed pull request was not merged.
const (
	Open   State = "open"
	Closed State = "closed"
	Merged State = "merged"
)

// PullRequest is a pull or merge request between two branches of one repository.
type PullRequest struct {
	Number       int64
	URL          string
	Branch, Base string
	Title, Body  string
	State        State
	// ClosedAt is when it was closed or merged.
	ClosedAt time.Time
}

// Review says whether an open pull request is approved, and whether it can be merged.
type Review struct {
	// Approved is true if somebody has approved it, or has set it to merge by itself.
	Approved bool
	// Conflicts is true if the forge cannot merge it into its base.
	Conflicts bool
}

// PageSize is how many pull requests are asked for at once. A forge may send fewer.
const PageSize = 100

// Address is a repository's URL in parts.
type Address struct {
	// Server has the scheme and the host.
	Server url.URL
	// Path has at least two segments, and no ".git".
	Path []string
}

// ParseAddress reads a clone URL or the address of a repository's page.
func ParseAddress(text string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil || u.User != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return Address{}, Fail(v1alpha1.ReasonInvalidURL,
			"spec.git.url must be like https://host/owner/repository, with no credentials")
	}
	path := strings.Split(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
	if len(path) < 2 {
		return Address{}, Fail(v1alpha1.ReasonInvalidURL, "spec.git.url must name an owner and a repository")
	}
	return Address{Server: url.URL{Scheme: u.Scheme, Host: u.Host}, Path: path}, nil
}

// CloneURL returns the address for Git's own protocol.
func (a Address) CloneURL() string { return a.Server.JoinPath(a.Path...).String() + ".git" }
