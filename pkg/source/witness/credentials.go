package witness

import (
	"crypto/subtle"
	"crypto/tls"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// TokensKey names the entry of the witness's Secret, and so the file, that lists the accepted tokens.
const TokensKey = "tokens"

// Path returns the path to call with a token. An API server has no client certificate for webhooks
// unless its admin gives it one, so it proves itself by knowing the path.
func Path(token string) string { return "/" + token }

type credentials struct {
	certificate tls.Certificate
	tokens      []string
}

func loadCredentials(dir string) (*credentials, error) {
	tokens, err := os.ReadFile(filepath.Clean(filepath.Join(dir, TokensKey)))
	if err != nil {
		return nil, err
	}
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, corev1.TLSCertKey),
		filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return nil, err
	}
	return &credentials{certificate: certificate, tokens: strings.Fields(string(tokens))}, nil
}

// admit reports whether the path holds one of the tokens. Nil credentials admit nobody.
func (c *credentials) admit(path string) bool {
	return c != nil && slices.ContainsFunc(c.tokens, func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(path), []byte(Path(token))) == 1
	})
}
