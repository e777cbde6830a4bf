package testenv

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// WitnessSetup is the account of the witness's install step.
var WitnessSetup = access.Account{Namespace: Controller.Namespace, Name: "ownerfix-witness-setup"}

// Witness is a manager that the API server calls as its witness.
type Witness struct {
	*Manager
	// Address is where it listens, and Dir stands for its volume.
	Address, Dir string

	env *Env
}

// StartWitness does the kubelet's part for an Env with config/witness installed: it runs the set-up
// Job's command, mounts the Secret and starts the manager. It returns once writes reach the witness.
func (e *Env) StartWitness(ctx context.Context, options ManagerOptions) (_ *Witness, err error) {
	w := &Witness{env: e}
	if w.Address, err = FreeAddress(ctx); err != nil {
		return nil, err
	}
	if w.Dir, err = os.MkdirTemp(e.Dir, "witness-"); err != nil {
		return nil, err
	}
	if err := e.setUpWitness(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(w.Mount(ctx), w.Route(ctx)); err != nil {
		return nil, err
	}
	options.Args = slices.Concat(options.Args, []string{
		"--witness-bind-address=" + w.Address, "--witness-dir=" + w.Dir, "--witness-linger=200ms",
	})
	if w.Manager, err = e.StartManager(ctx, options); err != nil {
		return nil, err
	}
	if err := w.AwaitCalled(ctx, true); err != nil {
		w.Kill()
		return nil, err
	}
	return w, nil
}

func (e *Env) setUpWitness(ctx context.Context) error {
	binary, err := e.Build(ctx, "cmd/manager")
	if err != nil {
		return err
	}
	kubeconfig, err := e.KubeconfigFor(ctx, WitnessSetup)
	if err != nil {
		return err
	}
	setup := exec.CommandContext(ctx, binary, "--kubeconfig="+kubeconfig, "witness", "setup")
	if output, err := setup.CombinedOutput(); err != nil {
		return fmt.Errorf("setting up the witness: %w: %s", err, output)
	}
	return nil
}

// Mount copies the witness's Secret into Dir.
func (w *Witness) Mount(ctx context.Context) error {
	secret := &corev1.Secret{}
	errs := []error{
		w.env.Client.Get(ctx, client.ObjectKey{Namespace: Controller.Namespace, Name: "ownerfix-witness"}, secret),
	}
	staged := filepath.Join(w.Dir, ".staged")
	for key, value := range secret.Data {
		errs = append(errs, os.WriteFile(staged, value, 0o600), os.Rename(staged, filepath.Join(w.Dir, key)))
	}
	return errors.Join(errs...)
}

// Route points the witness's Service at Address. The API server still checks the Service's name in the certificate.
func (w *Witness) Route(ctx context.Context) error {
	_, port, err := net.SplitHostPort(w.Address)
	if err != nil {
		return err
	}
	_, serviceErr := w.env.Kubectl(ctx, "patch", "service", "ownerfix-witness", "-n", Controller.Namespace, "-p",
		`{"spec": {"type": "ExternalName", "externalName": "127.0.0.1"}}`)
	_, webhookErr := w.env.Kubectl(ctx, "patch", "mutatingwebhookconfiguration", "ownerfix-witness", "--type=json", "-p",
		`[{"op": "replace", "path": "/webhooks/0/clientConfig/service/port", "value": `+port+`}]`)
	return errors.Join(serviceErr, webhookErr)
}

// SetTimeout changes how long the API server waits for the witness, and so how long a write can be held.
func (w *Witness) SetTimeout(ctx context.Context, seconds int) error {
	_, err := w.env.Kubectl(ctx, "patch", "mutatingwebhookconfiguration", "ownerfix-witness", "--type=json", "-p",
		fmt.Sprintf(`[{"op": "replace", "path": "/webhooks/0/timeoutSeconds", "value": %d}]`, seconds))
	return err
}

// Requests returns how many requests the witness has finished with, of those that have the labels.
func (w *Witness) Requests(ctx context.Context, labels ...string) (float64, error) {
	page, err := w.env.Scrape(ctx, w.Manager)
	return Sum(page, "ownerfix_witness_requests_total", labels...), err
}

// AwaitCalled waits until the API server does, or does not, call the witness with a token that it accepts.
func (w *Witness) AwaitCalled(ctx context.Context, want bool) error {
	return Await(ctx, fmt.Sprintf("the witness being called to be %t", want), func(ctx context.Context) error {
		before, beforeErr := w.Requests(ctx, `outcome="passed"`)
		writeErr := w.adopt(ctx)
		after, afterErr := w.Requests(ctx, `outcome="passed"`)
		if err := errors.Join(beforeErr, writeErr, afterErr); err != nil || (after > before) == want {
			return err
		}
		return errors.New("it is not")
	})
}

// adopt makes an allowed write that the match conditions cannot tell from one that will be refused.
func (w *Witness) adopt(ctx context.Context) error {
	child := ConfigMap(metav1.NamespaceDefault, "adopted-"+string(uuid.NewUUID()))
	if err := w.env.Client.Create(ctx, child); err != nil {
		return err
	}
	owner := Object("Widget", child.Namespace, "owner")
	owner.SetUID(child.UID)
	return w.env.Client.Update(ctx, Owned(child, owner))
}
