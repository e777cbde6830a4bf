// Package setup is the witness's install step. It issues and rotates the credentials, under an
// account of its own, since the controller may neither read Secrets nor write admission configuration.
package setup

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/source/witness"
)

const (
	// Name is that of the witness's Secret, Service and webhook configuration.
	Name = "ownerfix-witness"
	// RotateAfter is the age at which credentials are replaced.
	RotateAfter = 7 * 24 * time.Hour
	// validFor leaves months in which to notice that rotation has stopped.
	validFor = 180 * 24 * time.Hour

	// serviceCA is the ConfigMap that OpenShift publishes in every namespace.
	serviceCA = "openshift-service-ca.crt"

	issuedKey = "issued"
	bundleKey = "ca-bundle.crt"
)

// Run replaces credentials that are missing or due, and brings the webhook configuration in step
// with them. It reports whether it replaced any.
func Run(ctx context.Context, c client.Client, namespace string, now time.Time) (bool, error) {
	secret := &corev1.Secret{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: Name}, secret); err != nil {
		return false, fmt.Errorf("reading the witness's Secret: %w", err)
	}
	if !isDue(secret.Data, now) {
		return false, configure(ctx, c, secret.Data)
	}

	err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: serviceCA}, &corev1.ConfigMap{})
	if client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("looking for OpenShift's service CA: %w", err)
	}
	hasServiceCA, old := err == nil, secret.Data
	secret.Data = map[string][]byte{issuedKey: []byte(now.Format(time.RFC3339)), witness.TokensKey: nextTokens(old)}
	if !hasServiceCA {
		chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(
			cert.SelfSignedCertKeyOptions{Host: Name + "." + namespace + ".svc", MaxAge: validFor})
		if err != nil {
			return false, fmt.Errorf("issuing a certificate: %w", err)
		}
		secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey] = chain, key
		// Pods serve the old certificate until the kubelet brings them the new one.
		secret.Data[bundleKey] = slices.Concat(chain, old[corev1.TLSCertKey])
	}

	// The webhook comes first: a new pod waits for the Secret, and so starts with the webhook in force.
	if err := configure(ctx, c, secret.Data); err != nil {
		return false, err
	}
	if err := c.Update(ctx, secret); err != nil {
		return false, fmt.Errorf("storing the witness's credentials: %w", err)
	}
	return true, nil
}

func isDue(data map[string][]byte, now time.Time) bool {
	issued, err := time.Parse(time.RFC3339, string(data[issuedKey]))
	return err != nil || now.Sub(issued) >= RotateAfter || len(tokens(data)) != 2
}

// tokens returns the one in use, then its successor. Pods learn of a token a whole rotation before
// it is used, so that none is ever called with one that it does not know.
func tokens(data map[string][]byte) []string { return strings.Fields(string(data[witness.TokensKey])) }

func nextTokens(data map[string][]byte) []byte {
	current := newToken()
	if old := tokens(data); len(old) == 2 {
		current = old[1]
	}
	return []byte(current + "\n" + newToken() + "\n")
}

// newToken is in lower case, as a webhook's path must be.
func newToken() string { return strings.ToLower(rand.Text()) }

// configure sets the webhook's path, and its CA bundle unless that is the service CA's to inject.
func configure(ctx context.Context, c client.Client, data map[string][]byte) error {
	stored := &admissionregistrationv1.MutatingWebhookConfiguration{}
	if err := c.Get(ctx, client.ObjectKey{Name: Name}, stored); err != nil {
		return fmt.Errorf("reading the webhook configuration: %w", err)
	}
	if len(stored.Webhooks) != 1 || stored.Webhooks[0].ClientConfig.Service == nil {
		return fmt.Errorf("MutatingWebhookConfiguration %s must have one webhook that calls a Service: apply the "+
			"witness's manifests again", Name)
	}
	updated := stored.DeepCopy()
	config := &updated.Webhooks[0].ClientConfig
	config.Service.Path = new(witness.Path(tokens(data)[0]))
	if bundle := data[bundleKey]; len(bundle) > 0 {
		config.CABundle = bundle
	}
	if err := c.Patch(ctx, updated, client.StrategicMergeFrom(stored)); err != nil {
		return fmt.Errorf("updating the webhook configuration: %w", err)
	}
	return nil
}
