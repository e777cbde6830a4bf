//go:build e2e

package forges

// UseGitea says whether tests run against the real Gitea, as `make e2e` has them do, or against the stand-ins.
const UseGitea = true
