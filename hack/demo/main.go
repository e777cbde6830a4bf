// Command demo shows, on a throwaway control plane, how ownerfix grants a real operator the permission that it lacks.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/test/testenv"
)

var operator = access.Account{Namespace: "shop", Name: "widget-operator"}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	step("Starting kube-apiserver and etcd, with OpenShift's owner-reference admission plugin")
	env, err := testenv.Start(ctx, testenv.Options{})
	if err != nil {
		return err
	}
	defer func() {
		step("Cleaning up")
		err = errors.Join(err, env.Stop())
	}()
	d := demo{env}

	step("Starting an operator that gives each Widget a Service, and lacks widgets/finalizers")
	process, err := d.startOperator(ctx)
	if err != nil {
		return err
	}
	defer func() {
		stop()
		_ = process.Wait() // stop has killed it
	}()
	if err := d.showRefusal(ctx); err != nil {
		return err
	}

	step("Starting ownerfix under its shipped RBAC. With no policy it only proposes")
	manager, err := env.StartManager(ctx, testenv.ManagerOptions{})
	if err != nil {
		return err
	}
	defer manager.Stop()
	if err := d.showAt(ctx, v1alpha1.StateProposed, "get denials", "get remediations"); err != nil {
		return err
	}

	step("Setting the policy to Apply")
	if err := testenv.SetPolicy(ctx, env.Client, v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply}); err != nil {
		return err
	}
	return d.showAt(ctx, v1alpha1.StateRecovered,
		"describe roles -n shop -l app.kubernetes.io/managed-by=ownerfix", "get services -n shop", "get remediations")
}

func step(text string) { fmt.Printf("\n== %s\n", text) }

type demo struct {
	*testenv.Env
}

// startOperator runs test/operator as a local process, and serves its output as its pod's log.
func (d demo) startOperator(ctx context.Context) (*exec.Cmd, error) {
	rules := testenv.Rules(testenv.Write, "widgets.example.com", "services")
	objects := append(testenv.RBAC(operator, operator.Name, operator.Namespace, rules...),
		testenv.ServiceAccount(operator), testenv.Object("Widget", operator.Namespace, "checkout"))
	namespaceErr := d.Client.Create(ctx, testenv.Namespace(operator.Namespace))
	if err := errors.Join(namespaceErr, testenv.Create(ctx, d.Client, objects...)); err != nil {
		return nil, err
	}
	log, podErr := d.RunPod(ctx, testenv.Pod(operator, operator.Name))
	kubeconfig, configErr := d.KubeconfigFor(ctx, operator)
	binary, buildErr := d.Build(ctx, "test/operator")
	if err := errors.Join(podErr, configErr, buildErr); err != nil {
		return nil, err
	}
	process := exec.CommandContext(ctx, binary, "--kubeconfig", kubeconfig, "--namespace", operator.Namespace)
	process.Stderr = log
	return process, process.Start()
}

func (d demo) showRefusal(ctx context.Context) error {
	return testenv.Await(ctx, "the operator to be refused", func(ctx context.Context) error {
		log, err := d.Kubectl(ctx, "logs", "-n", operator.Namespace, operator.Name)
		for line := range strings.Lines(log) {
			if strings.Contains(line, "can't set finalizers on") {
				line, _, _ = strings.Cut(line, `,"stacktrace"`)
				fmt.Printf("\n$ kubectl logs -n %s %s\n%s\n", operator.Namespace, operator.Name, line)
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("its log holds no refusal:\n%s", log))
	})
}

// showAt waits for the Remediation to reach the state, and then shows what kubectl prints.
func (d demo) showAt(ctx context.Context, state v1alpha1.RemediationState, commands ...string) error {
	err := testenv.Await(ctx, "a Remediation that is "+string(state), func(ctx context.Context) error {
		var list v1alpha1.RemediationList
		if err := d.Client.List(ctx, &list); err != nil {
			return err
		}
		reached := func(r v1alpha1.Remediation) bool { return r.Status.State == state && len(r.Status.Evidence) > 0 }
		if !slices.ContainsFunc(list.Items, reached) {
			return fmt.Errorf("there are only %+v", list.Items)
		}
		return nil
	})
	for _, command := range commands {
		if err != nil {
			break
		}
		var output string
		output, err = d.Kubectl(ctx, strings.Fields(command)...)
		fmt.Printf("\n$ kubectl %s\n%s", command, output)
	}
	return err
}
