package forge

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	_ "golang.org/x/crypto/x509roots/fallback" // the image holds no CA certificates

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Network is how the cluster reaches the outside.
type Network struct {
	// CA holds PEM certificates to trust besides the public ones and the Secret's.
	CA string
	// Proxy is the way out. The zero value is a direct connection.
	Proxy httpproxy.Config
}

// NewHTTPClient returns the one client for a forge's API and for Git. Its errors wrap a Failure,
// for an error status too, so that the SDKs' own error types need no handling.
func NewHTTPClient(credentials Credentials, network Network) (*http.Client, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("reading the trusted certificates: %w", err)
	}
	roots.AppendCertsFromPEM([]byte(network.CA))
	if credentials.CA != "" && !roots.AppendCertsFromPEM([]byte(credentials.CA)) {
		return nil, InvalidKey(keyCA, "holds no PEM certificate")
	}
	proxy := network.Proxy.ProxyFunc()
	return &http.Client{
		CheckRedirect: stayOnServer,
		Transport: failureTransport{&etagTransport{next: &http.Transport{
			Proxy:                 func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
			DialContext:           (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:   15 * time.Second,
			ResponseHeaderTimeout: time.Minute,
			IdleConnTimeout:       90 * time.Second,
		}}},
	}, nil
}

// stayOnServer follows a redirect only from http to https. Elsewhere it would carry the token along: net/http passes
// on GitLab's header, and GitHub's SDK signs every request. On the same host it means that the repository has moved.
// Reads would then go on working, while writes fail or turn into reads.
func stayOnServer(request *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	from, to := via[0].URL, request.URL
	redirect := fmt.Sprintf("%s%s redirects to %s://%s%s. Set spec.git.url to the repository's current address.",
		from.Host, from.Path, to.Scheme, to.Host, to.Path)
	switch {
	case to.Host != from.Host || (to.Scheme != from.Scheme && to.Scheme != "https") || len(via) > maxRedirects:
		return Fail(v1alpha1.ReasonInvalidURL, redirect)
	case !strings.EqualFold(to.Path, from.Path):
		return Fail(v1alpha1.ReasonRepositoryMoved, "The repository has moved: "+redirect)
	default:
		return nil
	}
}

// failureTransport turns a failed request, and an error status, into a Failure.
type failureTransport struct{ next http.RoundTripper }

func (f failureTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.next.RoundTrip(request)
	if err != nil {
		return nil, transportFailure(request, err)
	}
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer response.Body.Close()
	return nil, statusFailure(request, response, time.Now())
}
