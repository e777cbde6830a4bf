package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/source/witness/setup"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	witnessBlocks  = 96
	writesPerBlock = 25
)

// webhookState is what is registered during a block of writes.
type webhookState int

const (
	noWebhook webhookState = iota
	witnessWebhook
	// trivialWebhook is the witness's registration with a match condition that compares two strings.
	trivialWebhook
)

// blockOrder alternates, so that a change in the machine's speed affects all states alike. Every other block is the
// witness's: a new registration is known to be in force only when the witness starts or stops being called.
var blockOrder = []webhookState{witnessWebhook, noWebhook, witnessWebhook, trivialWebhook}

// writer makes one kind of healthy create, over and over.
type writer struct {
	// keyVsNone and keyVsTrivial name its figures. The second may be empty.
	keyVsNone, keyVsTrivial string
	client                  client.Client
	child                   *corev1.ConfigMap
	times                   map[webhookState][]time.Duration
}

func measureWitness(ctx context.Context) ([]figure, error) {
	return withRig(ctx, testenv.Options{Install: "config/witness"}, func(r *rig) ([]figure, error) {
		writers, err := r.addWriters(ctx)
		if err != nil {
			return nil, err
		}
		witness, err := r.StartWitness(ctx, testenv.ManagerOptions{})
		if err != nil {
			return nil, err
		}
		defer witness.Stop()
		webhook := &admissionregistrationv1.MutatingWebhookConfiguration{}
		if err := r.Client.Get(ctx, client.ObjectKey{Name: setup.Name}, webhook); err != nil {
			return nil, err
		}

		for block := range witnessBlocks {
			state := blockOrder[block%len(blockOrder)]
			registerErr := r.register(ctx, webhook, state)
			if err := errors.Join(registerErr, witness.AwaitCalled(ctx, state == witnessWebhook)); err != nil {
				return nil, err
			}
			for i := range writesPerBlock * len(writers) {
				if err := writers[i%len(writers)].write(ctx, state); err != nil {
					return nil, err
				}
			}
		}
		var figures []figure
		for _, w := range writers {
			ours := median(w.times[witnessWebhook])
			figures = append(figures, ratio(w.keyVsNone, noTarget, ours, median(w.times[noWebhook]), "no webhook"))
			if w.keyVsTrivial != "" {
				figures = append(figures,
					ratio(w.keyVsTrivial, 1.1, ours, median(w.times[trivialWebhook]), "trivial webhook"))
			}
		}
		return figures, nil
	})
}

func (r *rig) register(
	ctx context.Context, witness *admissionregistrationv1.MutatingWebhookConfiguration, state webhookState,
) error {
	wanted := witness.DeepCopy()
	switch state {
	case noWebhook:
		return r.Client.Delete(ctx, witness)
	case trivialWebhook:
		wanted.Webhooks[0].MatchConditions[0].Expression = "request.operation == 'CONNECT'"
	}
	stored := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: wanted.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, stored, func() error {
		stored.Webhooks = wanted.Webhooks
		return nil
	})
	return err
}

// addWriters returns three writers. Two have a ClusterRole, and write without and with an owner; the match conditions
// keep those writes from the witness. The third has only a Role, so its writes reach the witness.
func (r *rig) addWriters(ctx context.Context) ([]*writer, error) {
	owner := testenv.Object("Widget", "default", "checkout")
	owner.SetUID(uuid.NewUUID())
	rules := slices.Concat(testenv.Rules(testenv.Write, "configmaps"),
		testenv.Rules([]string{"update"}, "widgets/finalizers.example.com"))
	wide, narrow := access.Account{Namespace: "default", Name: "wide"}, access.Account{Namespace: "default", Name: "narrow"}
	wideClient, wideErr := r.ClientFor(wide.Username())
	narrowClient, narrowErr := r.ClientFor(narrow.Username())
	plain := testenv.ConfigMap("default", "")
	plain.GenerateName, plain.Data = "settings-", map[string]string{"app.conf": fmt.Sprintf("%1024s", "")}
	owned := testenv.Owned(plain.DeepCopy(), owner)
	writers := []*writer{
		{
			keyVsNone: "ordinary_write_with_witness", keyVsTrivial: "ordinary_write_vs_trivial_webhook",
			client: wideClient, child: plain,
		},
		{
			keyVsNone: "owned_write_with_witness", keyVsTrivial: "owned_write_vs_trivial_webhook",
			client: wideClient, child: owned,
		},
		{keyVsNone: "write_sent_to_witness", client: narrowClient, child: owned},
	}
	for _, w := range writers {
		w.times = map[webhookState][]time.Duration{}
	}
	rbac := slices.Concat(testenv.RBAC(wide, wide.Name, "", rules...),
		testenv.RBAC(narrow, narrow.Name, narrow.Namespace, rules...))
	return writers, errors.Join(wideErr, narrowErr, testenv.Create(ctx, r.Client, rbac...))
}

func (w *writer) write(ctx context.Context, state webhookState) error {
	child, began := w.child.DeepCopy(), time.Now()
	err := w.client.Create(ctx, child)
	w.times[state] = append(w.times[state], time.Since(began))
	return err
}
