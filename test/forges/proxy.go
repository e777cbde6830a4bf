package forges

import (
	"cmp"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

// Fault may answer a request in the forge's place, and reports whether it did.
type Fault func(http.ResponseWriter, *http.Request) bool

// Answer is a Fault that gives every request the status and the headers.
func Answer(status int, header http.Header) Fault {
	return func(w http.ResponseWriter, _ *http.Request) bool {
		for name, values := range header {
			w.Header()[name] = values
		}
		w.WriteHeader(status)
		return true
	}
}

// Proxy stands between ownerfix and the forge, to count requests and to break them.
type Proxy struct {
	// CA is the certificate to trust for a Proxy that serves HTTPS.
	CA     string
	server *httptest.Server

	mu               sync.Mutex
	fault            Fault
	requests, writes int
}

func newProxy(t testing.TB, options Options, forge http.Handler) *Proxy {
	t.Helper()
	p, host := &Proxy{}, cmp.Or(options.Host, "127.0.0.1")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(host, "0"))
	require.NoError(t, err)
	p.server = &httptest.Server{Listener: listener, Config: &http.Server{
		ErrorLog: log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if fault := p.count(r); fault == nil || !fault(w, r) {
				forge.ServeHTTP(w, r)
			}
		}),
	}}
	if options.TLS {
		chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
		require.NoError(t, err)
		pair, err := tls.X509KeyPair(chain, key)
		require.NoError(t, err)
		p.CA, p.server.TLS = string(chain), &tls.Config{Certificates: []tls.Certificate{pair}}
		p.server.StartTLS()
	} else {
		p.server.Start()
	}
	t.Cleanup(p.server.Close)
	return p
}

func (p *Proxy) count(r *http.Request) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/git-upload-pack") {
		p.writes++
	}
	return p.fault
}

// Break sets the fault, and nil removes it.
func (p *Proxy) Break(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// Requests counts all that ownerfix has sent.
func (p *Proxy) Requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requests
}

// Writes counts ownerfix's pushes, and its requests to change something.
func (p *Proxy) Writes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writes
}
