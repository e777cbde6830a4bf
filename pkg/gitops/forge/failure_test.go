package forge

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

func TestAnErrorStatusGetsItsReasonAndPause(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	for name, test := range map[string]struct {
		status int
		header []string
		body   string
		reason string
		pause  time.Duration
	}{
		"seconds": {429, []string{"Retry-After", "90"}, "", v1alpha1.ReasonRateLimited, 90 * time.Second},
		"date": {
			503, []string{"Retry-After", now.Add(time.Hour).UTC().Format(http.TimeFormat)}, "",
			v1alpha1.ReasonForgeUnavailable, time.Hour,
		},
		"years":  {429, []string{"Retry-After", "2000000000"}, "", v1alpha1.ReasonRateLimited, 24 * time.Hour},
		"unsaid": {429, []string{"Retry-After", "soon"}, "", v1alpha1.ReasonRateLimited, time.Minute},
		"GitHub's quota": {
			403, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1000600"}, "",
			v1alpha1.ReasonRateLimited, 10 * time.Minute,
		},
		"GitHub's second": {
			403, nil, `{"message":"You have exceeded a secondary rate limit"}`, v1alpha1.ReasonRateLimited, time.Minute,
		},
		"GitLab's quota": {
			429, []string{"RateLimit-Remaining", "0", "RateLimit-Reset", "1000030"}, "",
			v1alpha1.ReasonRateLimited, 30 * time.Second,
		},
		"too few scopes": {
			403, []string{"X-RateLimit-Remaining", "4999", "X-RateLimit-Reset", "1000600"}, "",
			v1alpha1.ReasonUnauthorized, 0,
		},
		"one bad proposal": {422, nil, "", v1alpha1.ReasonProposalFailed, 0},
	} {
		response := &http.Response{
			StatusCode: test.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(test.body)),
		}
		for i := 0; i < len(test.header); i += 2 {
			response.Header.Set(test.header[i], test.header[i+1])
		}
		failure := statusFailure(httptest.NewRequest(http.MethodGet, "/", nil), response, now)
		assert.Equal(t, test.reason, failure.Reason, name)
		assert.Equal(t, test.pause, failure.RetryAfter, name)
	}
}
