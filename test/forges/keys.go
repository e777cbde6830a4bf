package forges

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"golang.org/x/crypto/ssh"
)

// NewSSHKey returns a key as ssh-keygen writes it, locked unless the passphrase is empty.
func NewSSHKey(passphrase string) (private, public string, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", "", err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	publicKey, publicErr := ssh.NewPublicKey(key.Public())
	if err = errors.Join(err, publicErr); err != nil {
		return "", "", err
	}
	return string(pem.EncodeToMemory(block)), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(publicKey))), nil
}

// NewOpenPGPKey returns an armoured key for BotEmail, locked with the passphrase.
func NewOpenPGPKey(passphrase string) (private, public string, err error) {
	key, err := openpgp.NewEntity("Robot", "", BotEmail, nil)
	if err != nil {
		return "", "", err
	}
	if err := key.EncryptPrivateKeys([]byte(passphrase), nil); err != nil {
		return "", "", err
	}
	public, publicErr := armoured(openpgp.PublicKeyType, key.Serialize)
	private, err = armoured(openpgp.PrivateKeyType, func(w io.Writer) error {
		return key.SerializePrivateWithoutSigning(w, nil)
	})
	return private, public, errors.Join(err, publicErr)
}

func armoured(kind string, write func(io.Writer) error) (string, error) {
	var text strings.Builder
	w, err := armor.Encode(&text, kind, nil)
	if err == nil {
		err = errors.Join(write(w), w.Close())
	}
	return text.String(), err
}
