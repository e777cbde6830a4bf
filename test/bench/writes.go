package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	repeats = 10_000
	// The repeats take this long, so that they span several of the recorder's batches.
	repeatsOver = 50 * time.Second
	idleGrants  = 20
)

// auditPolicy logs the controller's writes. Reviews store nothing, so they are no writes.
var auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  resources: [{group: coordination.k8s.io}, {group: authorization.k8s.io}, {group: authentication.k8s.io}]
- level: Metadata
  users: ["` + testenv.Controller.Username() + `"]
  verbs: [create, update, patch, delete, deletecollection]
`

func measureWrites(ctx context.Context) ([]figure, error) {
	dir, err := os.MkdirTemp("", "ownerfix-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	policy, auditLog := filepath.Join(dir, "policy.yaml"), filepath.Join(dir, "audit.log")
	if err := os.WriteFile(policy, []byte(auditPolicy), 0o600); err != nil {
		return nil, err
	}
	// during returns how many writes the API server logs while do runs.
	during := func(do func() error) (float64, error) {
		before, beforeErr := os.ReadFile(auditLog)
		doErr := do()
		after, afterErr := os.ReadFile(auditLog)
		return float64(bytes.Count(after[min(len(before), len(after)):], []byte("\n"))), errors.Join(beforeErr, doErr, afterErr)
	}
	options := testenv.Options{Configure: func(args *envtest.Arguments) {
		args.Set("audit-policy-file", policy).Set("audit-log-path", auditLog)
	}}
	return withRig(ctx, options, func(r *rig) ([]figure, error) {
		rules := testenv.Rules(testenv.Write, "widgets.example.com", "configmaps")
		_, granted, grantedErr := r.addOperator(ctx, "operator", rules)
		_, proposed, proposedErr := r.addOperator(ctx, "proposed", rules)
		tenants, tenantsErr := r.addTenants(ctx, idleGrants)
		_, managerErr := r.startManager(ctx)
		if err := errors.Join(grantedErr, proposedErr, tenantsErr, managerErr); err != nil {
			return nil, err
		}
		for _, tenant := range tenants {
			granted.Print(refusalIn(tenant))
		}
		if err := errors.Join(awaitFollowers(ctx, proposed), r.awaitRefusals(ctx, idleGrants)); err != nil {
			return nil, err
		}

		repeating, err := during(func() error {
			const steps = 100
			for range steps {
				proposed.Print(slices.Repeat([]string{refusalIn(tenants[0])}, repeats/steps)...)
				time.Sleep(repeatsOver / steps)
			}
			return r.awaitRefusals(ctx, idleGrants+repeats)
		})
		if err != nil {
			return nil, err
		}
		idle, err := during(func() error {
			time.Sleep(time.Minute)
			return nil
		})
		return []figure{
			{"writes_per_10k_repeats", repeating, 20, fmt.Sprintf("over %v, the first refusal's own included", repeatsOver)},
			{"idle_writes", idle, 0, fmt.Sprintf("in a minute, with %d grants and a proposal", idleGrants)},
		}, err
	})
}

// awaitRefusals waits until the Denials have counted that many, and for what follows from the last.
func (r *rig) awaitRefusals(ctx context.Context, want int64) error {
	defer time.Sleep(5 * time.Second)
	return testenv.Await(ctx, "the refusals to be counted", func(ctx context.Context) error {
		var denials v1alpha1.DenialList
		err := r.Client.List(ctx, &denials)
		var count int64
		for _, denial := range denials.Items {
			count += denial.Spec.Count
		}
		if err == nil && count != want {
			err = fmt.Errorf("%d of %d are", count, want)
		}
		return err
	})
}
