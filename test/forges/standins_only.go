//go:build !e2e

package forges

// UseGitea is false without the build tag e2e, so that `make test` needs no Gitea.
const UseGitea = false
