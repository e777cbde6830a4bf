package testenv

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// Build compiles one of the project's programs, such as "cmd/manager", once for the Env. It uses the
// race detector when the caller does.
func (e *Env) Build(ctx context.Context, pkg string) (string, error) {
	binary := filepath.Join(e.Dir, path.Base(pkg))
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	args := []string{"build", "-ldflags=-w", "-o", binary}
	race := debug.BuildSetting{Key: "-race", Value: "true"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, race) {
		args = append(args, "-race")
	}
	build := exec.CommandContext(ctx, "go", append(args, "./"+pkg)...)
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w: %s", pkg, err, output)
	}
	return binary, nil
}

// Manager is a running manager process.
type Manager struct {
	Process *os.Process
	// Metrics and Probes are the addresses that it serves.
	Metrics, Probes string
	// LogFile holds all that it printed.
	LogFile string

	exited chan struct{}
}

// ManagerOptions vary a Manager. The zero value is the shipped manager without leader election.
type ManagerOptions struct {
	// Account is the one it runs as. Empty, it is Controller.
	Account access.Account
	// Kubeconfig is the account's, from KubeconfigFor. Empty, one is made, which takes an API server.
	Kubeconfig string
	// Args follow, and so override, the default flags. Env adds to the environment.
	Args, Env []string
}

// FastTimings are flags that shorten the manager's waits for tests.
var FastTimings = []string{
	"--settle-time=2s", "--grace-period=5s", "--batch-period=2s", "--log-reconnect-period=10s", "--restart-after=2s",
}

// StartManager starts the real manager with its account's token, and waits until it is ready.
func (e *Env) StartManager(ctx context.Context, options ManagerOptions) (*Manager, error) {
	m, err := e.LaunchManager(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := m.AwaitReady(ctx); err != nil {
		m.Kill()
		return nil, err
	}
	return m, nil
}

// LaunchManager is StartManager without the wait.
func (e *Env) LaunchManager(ctx context.Context, options ManagerOptions) (*Manager, error) {
	if options.Account == (access.Account{}) {
		options.Account = Controller
	}
	binary, err := e.Build(ctx, "cmd/manager")
	if err != nil {
		return nil, err
	}
	if options.Kubeconfig == "" {
		if options.Kubeconfig, err = e.KubeconfigFor(ctx, options.Account); err != nil {
			return nil, err
		}
	}
	logFile, err := os.CreateTemp(e.Dir, "manager-*.log")
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	m := &Manager{LogFile: logFile.Name(), exited: make(chan struct{})}
	for _, address := range []*string{&m.Metrics, &m.Probes} {
		if *address, err = FreeAddress(ctx); err != nil {
			return nil, err
		}
	}
	// The process outlives ctx, which may be one test's.
	command := exec.CommandContext(context.WithoutCancel(ctx), binary, append([]string{
		"--kubeconfig=" + options.Kubeconfig, "--namespace=" + options.Account.Namespace, "--leader-elect=false",
		"--metrics-bind-address=" + m.Metrics, "--health-probe-bind-address=" + m.Probes,
	}, options.Args...)...)
	command.Stdout, command.Stderr = logFile, logFile
	command.Env = slices.Concat(os.Environ(), []string{"GORACE=halt_on_error=1"}, options.Env)
	if err := command.Start(); err != nil {
		return nil, err
	}
	m.Process = command.Process
	e.mu.Lock()
	e.managers = append(e.managers, m)
	e.mu.Unlock()
	go func() {
		defer close(m.exited)
		_ = command.Wait() // a killed manager is no failure; its log tells of any other end
	}()
	return m, nil
}

// AwaitReady waits for the readiness probe.
func (m *Manager) AwaitReady(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := Await(ctx, "the manager to be ready", func(ctx context.Context) error {
		if m.Exited() {
			cancel()
		}
		_, err := Get(ctx, "http://"+m.Probes+"/readyz", "")
		return err
	})
	if err != nil {
		return fmt.Errorf("%w; it printed:\n%s", err, m.Log())
	}
	return nil
}

// Exited reports whether the process has ended.
func (m *Manager) Exited() bool {
	select {
	case <-m.exited:
		return true
	default:
		return false
	}
}

// Kill ends the manager without warning.
func (m *Manager) Kill() { m.end(syscall.SIGKILL) }

// Stop ends the manager as the kubelet would.
func (m *Manager) Stop() { m.end(syscall.SIGTERM) }

func (m *Manager) end(signal os.Signal) {
	_ = m.Process.Signal(signal) // it may have ended already
	<-m.exited
}

// Log returns all that the manager has printed.
func (m *Manager) Log() string {
	text, err := os.ReadFile(m.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

var trustingClient = &http.Client{Transport: &http.Transport{
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, // the manager signs its own certificate
}}

// Get fetches one of the manager's pages, with a bearer token if there is one.
func Get(ctx context.Context, url, token string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := trustingClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, strings.TrimSpace(string(body)))
	}
	return string(body), err
}
