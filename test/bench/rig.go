package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// rig is the set-up of one measurement: a control plane with ownerfix installed in Apply mode.
type rig struct {
	*testenv.Env
	// pprof is the address of the running manager's profiles, or "".
	pprof string
}

// withRig runs measure on a fresh rig. The policy ignores accounts named "floor*", and only proposes
// for those named "proposed".
func withRig(ctx context.Context, options testenv.Options, measure func(*rig) ([]figure, error)) (_ []figure, err error) {
	env, err := testenv.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	policy := v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply, Rules: []v1alpha1.PolicyRule{
		{ServiceAccounts: []string{"floor*"}, Mode: v1alpha1.ModeIgnore},
		{ServiceAccounts: []string{"proposed"}, Mode: v1alpha1.ModePropose},
	}}
	if err := testenv.SetPolicy(ctx, env.Client, policy); err != nil {
		return nil, err
	}
	return measure(&rig{Env: env})
}

// startManager starts the manager as it ships, and waits until it is ready.
func (r *rig) startManager(ctx context.Context) (*testenv.Manager, error) {
	options, err := r.shippedOptions(ctx)
	if err != nil {
		return nil, err
	}
	return r.StartManager(ctx, options)
}

// shippedOptions give a manager the shipped Deployment's environment, and leader election.
func (r *rig) shippedOptions(ctx context.Context) (options testenv.ManagerOptions, err error) {
	var shipped appsv1.Deployment
	if err := r.Client.Get(ctx, client.ObjectKey(testenv.Controller), &shipped); err != nil {
		return options, err
	}
	options.Args = []string{"--leader-elect"}
	for _, variable := range shipped.Spec.Template.Spec.Containers[0].Env {
		if variable.Value != "" {
			options.Env = append(options.Env, variable.Name+"="+variable.Value)
		}
	}
	if profiles != "" {
		if r.pprof, err = testenv.FreeAddress(ctx); err != nil {
			return options, err
		}
		options.Args = append(options.Args, "--pprof-bind-address="+r.pprof)
	}
	options.Kubeconfig, err = r.KubeconfigFor(ctx, testenv.Controller)
	return options, err
}

// saveProfile stores one of the manager's profiles, if they were asked for.
func (r *rig) saveProfile(ctx context.Context, page, name string) error {
	if profiles == "" {
		return nil
	}
	profile, err := testenv.Get(ctx, "http://"+r.pprof+"/debug/pprof/"+page, "")
	return errors.Join(err, os.MkdirAll(profiles, 0o755),
		os.WriteFile(filepath.Join(profiles, name+".pprof"), []byte(profile), 0o644))
}

var operatorRules = testenv.Rules(testenv.Write, "widgets.example.com", "configmaps")

// addOperator gives a new account the rules cluster-wide, and a running pod named after it.
func (r *rig) addOperator(
	ctx context.Context, name string, rules []rbacv1.PolicyRule,
) (access.Account, *testenv.Log, error) {
	account := access.Account{Namespace: "default", Name: name}
	objects := append(testenv.RBAC(account, name, "", rules...), testenv.ServiceAccount(account))
	if err := testenv.Create(ctx, r.Client, objects...); err != nil {
		return account, nil, err
	}
	log, err := r.RunPod(ctx, testenv.Pod(account, name))
	return account, log, err
}

// addTenants makes namespaces that each hold a Widget named "checkout", and returns their names.
func (r *rig) addTenants(ctx context.Context, count int) ([]string, error) {
	names := make([]string, count)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range names {
		names[i] = fmt.Sprintf("tenant-%04d", i)
		group.Go(func() error {
			return testenv.Create(ctx, r.Client, testenv.Namespace(names[i]),
				testenv.Object("Widget", names[i], "checkout"))
		})
	}
	return names, group.Wait()
}

// awaitGrant waits for the grant that lets the account finalize the Widgets of a namespace.
func (r *rig) awaitGrant(ctx context.Context, account access.Account, namespace string) error {
	spec := v1alpha1.RemediationSpec{
		ServiceAccount: account, Namespace: namespace,
		Permission: grant.Finalizers(v1alpha1.GroupResource{Group: testenv.Group, Resource: "widgets"}),
	}
	_, binding := grant.Live(grant.NewRemediation(spec, v1alpha1.Inferred))
	return awaitLong(ctx, "the grant in "+namespace, func(ctx context.Context) error {
		return r.Client.Get(ctx, client.ObjectKeyFromObject(binding), binding)
	})
}

// awaitLong is testenv.Await for what may take minutes on a large cluster.
func awaitLong(ctx context.Context, what string, check func(context.Context) error) (err error) {
	for range 5 {
		if err = testenv.Await(ctx, what, check); err == nil {
			break
		}
	}
	return err
}

func awaitFollowers(ctx context.Context, logs ...*testenv.Log) error {
	return awaitLong(ctx, "the logs to be followed", func(context.Context) error {
		for i, log := range logs {
			if log.Followers() == 0 {
				return fmt.Errorf("log %d of %d is not", i+1, len(logs))
			}
		}
		return nil
	})
}

const refusal = `configmaps "checkout-app-settings" is forbidden: cannot set blockOwnerDeletion ` +
	`if an ownerReference refers to a resource you can't set finalizers on: , <nil>`

// refusalIn returns the line that controller-runtime logs for the tenant's Widget.
func refusalIn(namespace string) string {
	return fmt.Sprintf(testenv.Reconciling(testenv.Object("Widget", namespace, "checkout")), refusal)
}
