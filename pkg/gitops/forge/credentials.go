package forge

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// SecretName is the Secret that the manager's pod mounts.
const SecretName = "ownerfix-git"

// The Secret's keys. A GitHub App's are named as Flux and Argo CD name them.
const (
	keyToken          = "token"
	keyCA             = "ca.crt"
	KeyAppID          = "githubAppID"
	KeyInstallationID = "githubAppInstallationID"
	KeyPrivateKey     = "githubAppPrivateKey"
	KeySigning        = "signingKey"
	keyPassphrase     = "signingKeyPassphrase"
)

// Credentials are the Secret's values. An absent key is empty.
type Credentials struct {
	Token                             string
	AppID, InstallationID, PrivateKey string
	CA                                string
	SigningKey, Passphrase            string
}

// ReadCredentials reads the Secret that is mounted at dir.
func ReadCredentials(dir string, provider v1alpha1.GitProvider) (Credentials, error) {
	var c Credentials
	for key, value := range map[string]*string{
		keyToken: &c.Token, keyCA: &c.CA, KeySigning: &c.SigningKey, keyPassphrase: &c.Passphrase,
		KeyAppID: &c.AppID, KeyInstallationID: &c.InstallationID, KeyPrivateKey: &c.PrivateKey,
	} {
		content, err := os.ReadFile(filepath.Join(dir, key)) //nolint:gosec // the admin names the directory
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Credentials{}, InvalidKey(key, "cannot be read: "+err.Error())
		}
		*value = strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	}
	switch {
	case provider == v1alpha1.ProviderGitHub && c.IsApp():
		return c, nil
	case c.Token == "":
		return Credentials{}, Fail(v1alpha1.ReasonInvalidSecret, fmt.Sprintf(
			"There is no token. In ownerfix's namespace, run: oc create secret generic %s --from-file=%s=FILE. "+
				"A new Secret takes up to two minutes to reach the pod.", SecretName, keyToken))
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return Credentials{}, InvalidKey(keyToken,
			"must be one word of ASCII; it holds a space, a line break or text in another encoding")
	default:
		return c, nil
	}
}

// IsApp reports whether the Secret has any of a GitHub App's keys, which then replace the token.
func (c Credentials) IsApp() bool { return c.AppID+c.InstallationID+c.PrivateKey != "" }

// InvalidKey returns the failure for a fault in one of the Secret's keys. The fault must not quote the value.
func InvalidKey(key, fault string) *Failure {
	return Fail(v1alpha1.ReasonInvalidSecret, fmt.Sprintf("The key %s of the Secret %s %s.", key, SecretName, fault))
}
