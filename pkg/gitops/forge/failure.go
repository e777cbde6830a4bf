package forge

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Failure is an error with a reason of the GitReady condition.
type Failure struct {
	Reason, Message string
	// RetryAfter is the pause that the forge asked for, or zero.
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Message }

// Fail returns a Failure with the message.
func Fail(reason, message string) *Failure { return &Failure{Reason: reason, Message: message} }

func transportFailure(request *http.Request, err error) *Failure {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return Fail(v1alpha1.ReasonUntrustedCertificate, fmt.Sprintf(
			"The certificate of %s is not trusted. Put its CA in the key %s of the Secret %s. %v",
			request.URL.Host, keyCA, SecretName, err))
	}
	return Fail(v1alpha1.ReasonForgeUnavailable, fmt.Sprintf("Cannot reach %s: %v", request.URL.Host, err))
}

// statusFailure names the cause of a response with an error status. The forges agree on what those mean.
func statusFailure(request *http.Request, response *http.Response, now time.Time) *Failure {
	const maxQuoted = 4096
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxQuoted)) // the status says enough without it
	answer := fmt.Sprintf("%s answered %s %s with %s", request.URL.Host, request.Method, request.URL.Path, response.Status)
	if len(body) > 0 && len(body) < maxQuoted && !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		answer += ": " + strings.Join(strings.Fields(string(body)), " ")
	}

	status, pause := response.StatusCode, askedPause(response.Header, now)
	failure := &Failure{RetryAfter: pause}
	// GitHub says 403 to a client that is too quick, and does not always say for how long.
	mentionsLimit := pause > 0 || strings.Contains(string(body), "rate limit")
	switch {
	case status == http.StatusTooManyRequests || (status == http.StatusForbidden && mentionsLimit):
		failure.Reason = v1alpha1.ReasonRateLimited
		failure.Message = "The forge has asked for a pause. " + answer
		if pause == 0 {
			failure.RetryAfter = time.Minute
		}
	case status == http.StatusUnauthorized:
		failure.Reason = v1alpha1.ReasonUnauthorized
		failure.Message = "The forge does not accept the token or key in the Secret " + SecretName + ". " + answer
	case status == http.StatusForbidden:
		failure.Reason = v1alpha1.ReasonUnauthorized
		failure.Message = "The token or App must be allowed to push branches, and to open and comment on pull requests. " +
			answer
	case status == http.StatusNotFound:
		failure.Reason = v1alpha1.ReasonRepositoryNotFound
		failure.Message = "The repository does not exist, or the token or App cannot see it. " + answer
	case status >= http.StatusInternalServerError || status == http.StatusProxyAuthRequired:
		failure.Reason = v1alpha1.ReasonForgeUnavailable
		failure.Message = "The forge is unavailable. " + answer
	default:
		failure.Reason, failure.Message = v1alpha1.ReasonProposalFailed, answer
	}
	return failure
}

// askedPause reads Retry-After in both of its forms, or the end of GitHub's or GitLab's used-up quota.
func askedPause(header http.Header, now time.Time) time.Duration {
	bounded := func(pause time.Duration) time.Duration { return min(max(pause, time.Second), 24*time.Hour) }
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		return bounded(time.Duration(seconds) * time.Second)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return bounded(date.Sub(now))
	}
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} {
		reset, err := strconv.ParseInt(header.Get(prefix+"Reset"), 10, 64)
		if err == nil && header.Get(prefix+"Remaining") == "0" {
			return bounded(time.Unix(reset, 0).Sub(now))
		}
	}
	return 0
}
