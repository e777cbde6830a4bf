package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	chattyOperators = 10
	// With the container runtime's prefix, these lines make a file of 9 MiB. The kubelet rotates at 10.
	backlogLines, lineBytes = 39_000, 200
	readsFor                = 3 * time.Minute
)

// chatter prints the backlog, then a line each second, and a refusal once it is told to.
var chatter = fmt.Sprintf(`yes %s | head -n %d; touch /printed
until [ -e /refuse ]; do echo reconciled; sleep 1; done; echo "$REFUSAL"; sleep inf`,
	strings.Repeat("x", lineBytes), backlogLines)

// lab is a one-node cluster with a real kubelet. Only the commands that it runs can reach it.
type lab struct{ dir string }

func (l lab) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(testenv.Root(), "test", "lab", "cluster"), args...)
	command.Env = append(os.Environ(), "LAB_DIR="+filepath.Join(l.dir, "lab"),
		"LAB_API_FLAGS=--feature-gates=WatchList=false")
	return command
}

func (l lab) output(ctx context.Context, args ...string) (string, error) {
	output, err := l.command(ctx, args...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("test/lab/cluster %.80s: %w: %s", strings.Join(args, " "), err, failed.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

// kubectl runs it once for each list of arguments, up to the first failure.
func (l lab) kubectl(ctx context.Context, calls ...[]string) (output string, err error) {
	for i := 0; i < len(calls) && err == nil; i++ {
		output, err = l.output(ctx, append([]string{"run", "kubectl"}, calls[i]...)...)
	}
	return output, err
}

// measureKubelet compares what a real kubelet reads without the manager and with it. It needs root.
func measureKubelet(ctx context.Context) (_ []figure, err error) {
	dir, err := os.MkdirTemp("", "ownerfix-bench-")
	if err != nil {
		return nil, err
	}
	l := lab{dir}
	defer func() {
		_, downErr := l.output(context.WithoutCancel(ctx), "down")
		err = errors.Join(err, downErr, os.RemoveAll(dir))
	}()
	if _, err := l.output(ctx, "up"); err != nil {
		return nil, err
	}
	manager, managerErr := l.install(ctx)
	kubelet, kubeletErr := l.output(ctx, "pid", "kubelet")
	pid, pidErr := strconv.Atoi(kubelet)
	if err := errors.Join(managerErr, kubeletErr, pidErr, l.addChattyOperators(ctx)); err != nil {
		return nil, err
	}
	wait := func() error {
		select {
		case <-ctx.Done():
		case <-time.After(readsFor):
		}
		return ctx.Err()
	}
	without, withoutErr := readDuring(pid, wait)
	backlog, backlogErr := readDuring(pid, func() error {
		if err := manager.Start(); err != nil {
			return err
		}
		return l.awaitRefusal(ctx, "operator-0", 1)
	})
	if err := errors.Join(withoutErr, backlogErr); manager.Process == nil {
		return nil, err
	}
	defer func() { _ = errors.Join(manager.Process.Kill(), manager.Wait()) }() // it ends by this signal
	with, withErr := readDuring(pid, wait)
	detail := fmt.Sprintf("%.1f MiB in %v, and %.1f without ownerfix", with, readsFor, without)
	return []figure{
		{"kubelet_extra_read_mib", with - without, 20, detail},
		{"kubelet_backlog_read_mib", backlog, noTarget, fmt.Sprintf("once, for %d logs of 9 MiB", chattyOperators)},
	}, errors.Join(withoutErr, backlogErr, withErr, l.awaitRefusal(ctx, "operator-1", 2))
}

// install applies config/default, and returns the manager as a command in place of its Deployment.
func (l lab) install(ctx context.Context) (*exec.Cmd, error) {
	binary, buildErr := (&testenv.Env{Dir: l.dir}).Build(ctx, "cmd/manager")
	in := "--namespace=" + testenv.Controller.Namespace
	token, installErr := l.kubectl(ctx,
		[]string{"apply", "--server-side", "-k", filepath.Join(testenv.Root(), "config", "default")},
		[]string{"delete", in, "deployment", testenv.Controller.Name},
		[]string{"create", in, "token", testenv.Controller.Name})
	config, configErr := clientcmd.LoadFromFile(filepath.Join(l.dir, "lab", "kubeconfig"))
	if err := errors.Join(buildErr, installErr, configErr); err != nil {
		return nil, err
	}
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo].Token = token
	kubeconfig := filepath.Join(l.dir, "manager.kubeconfig")
	return l.command(ctx, "run", binary, "--kubeconfig="+kubeconfig), clientcmd.WriteToFile(*config, kubeconfig)
}

func (l lab) addChattyOperators(ctx context.Context) error {
	calls := [][]string{{"create", "role", "operator", "--verb=create", "--resource=configmaps"}}
	for i := range chattyOperators {
		name := fmt.Sprint("operator-", i)
		calls = append(calls,
			[]string{"create", "serviceaccount", name},
			[]string{"create", "rolebinding", name, "--role=operator", "--serviceaccount=default:" + name},
			[]string{
				"run", name, "--image=localhost/busybox:lab", "--env=REFUSAL=" + refusal,
				`--overrides={"spec": {"serviceAccountName": "` + name + `"}}`, "--", "sh", "-c", chatter,
			},
			[]string{"wait", "--for=condition=Ready", "--timeout=2m", "pod/" + name},
			[]string{"exec", name, "--", "sh", "-c", "until [ -e /printed ]; do sleep 1; done"})
	}
	_, err := l.kubectl(ctx, calls...)
	return err
}

// awaitRefusal has the pod log one, and waits until there are that many Denials and every log is
// followed. A manager that read nothing would cost the kubelet nothing either.
func (l lab) awaitRefusal(ctx context.Context, pod string, denials int) error {
	if _, err := l.kubectl(ctx, []string{"exec", pod, "--", "touch", "/refuse"}); err != nil {
		return err
	}
	return testenv.Await(ctx, "the refusal of "+pod, func(ctx context.Context) error {
		time.Sleep(time.Second)
		names, namesErr := l.kubectl(ctx, []string{"get", "denials.ownerfix.io", "-o", "name"})
		page, pageErr := l.kubectl(ctx, []string{"get", "--raw", "/metrics"})
		found := len(strings.Fields(names))
		followed := testenv.Sum(page, "apiserver_longrunning_requests", `subresource="log"`)
		if err := errors.Join(namesErr, pageErr); err != nil || (found == denials && followed == chattyOperators) {
			return err
		}
		return fmt.Errorf("there are %d Denials and %g streams", found, followed)
	})
}
