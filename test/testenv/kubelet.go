package testenv

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// Node is the node that every Env has.
const Node = "node1"

// Kubelet stands in for the kubelet's log endpoint, behind the real API server.
type Kubelet struct {
	server *httptest.Server
	mu     sync.Mutex
	logs   map[string]*Log
}

func newKubelet() *Kubelet {
	k := &Kubelet{logs: map[string]*Log{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		k.Log(r.PathValue("namespace"), r.PathValue("pod"), r.PathValue("container")).serve(w, r)
	})
	k.server = httptest.NewTLSServer(mux)
	return k
}

func (k *Kubelet) close() {
	_ = k.server.Listener.Close() // so that no stream can take the place of those cut below
	k.server.CloseClientConnections()
	k.server.Close()
}

// Log returns a container's log, which starts empty.
func (k *Kubelet) Log(namespace, pod, container string) *Log {
	k.mu.Lock()
	defer k.mu.Unlock()
	key := namespace + "/" + pod + "/" + container
	if k.logs[key] == nil {
		k.logs[key] = &Log{changed: make(chan struct{})}
	}
	return k.logs[key]
}

// AddNode registers a node whose kubelet is the stand-in.
func (e *Env) AddNode(ctx context.Context, name string) error {
	address := netip.MustParseAddrPort(e.Kubelet.server.Listener.Addr().String())
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port())
	return e.Client.Create(ctx, node)
}

// Pod returns a pod of the account on Node, with one container named "main".
func Pod(account access.Account, name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: account.Namespace, Name: name},
		Spec: corev1.PodSpec{
			ServiceAccountName: account.Name, NodeName: Node, Containers: []corev1.Container{{Name: "main", Image: "example"}},
		},
	}
}

// RunPod creates the pod, marks its containers as running, and returns the log of the first.
func (e *Env) RunPod(ctx context.Context, pod *corev1.Pod) (*Log, error) {
	if err := e.Client.Create(ctx, pod); err != nil {
		return nil, err
	}
	pod.Status.Phase = corev1.PodRunning
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		})
	}
	return e.Kubelet.Log(pod.Namespace, pod.Name, pod.Spec.Containers[0].Name), e.Client.Status().Update(ctx, pod)
}

// Log is one container's log.
type Log struct {
	mu              sync.Mutex
	lines, previous []logLine
	// file and run count rotations and restarts. An open stream stalls at a rotation, and ends at a restart.
	file, run int
	followers int
	changed   chan struct{}

	linesRead, requests atomic.Int64
}

type logLine struct {
	at   time.Time
	text string
}

// Write adds a line for each line of p.
func (l *Log) Write(p []byte) (int, error) {
	l.Print(strings.Split(strings.TrimSuffix(string(p), "\n"), "\n")...)
	return len(p), nil
}

// Print adds the lines.
func (l *Log) Print(lines ...string) { l.PrintAt(time.Now(), lines...) }

// PrintAt adds the lines as if they had been written at the given time.
func (l *Log) PrintAt(at time.Time, lines ...string) {
	l.change(func() {
		for i, text := range lines {
			l.lines = append(l.lines, logLine{at.Add(time.Duration(i)), text})
		}
	})
}

// Rotate starts a new file. Open streams stall on the old one, as a real kubelet's can.
func (l *Log) Rotate() { l.change(func() { l.lines, l.file = nil, l.file+1 }) }

// Cut ends the open streams.
func (l *Log) Cut() { l.change(func() { l.run++ }) }

// Restart makes the log the previous run's, and ends the open streams.
func (l *Log) Restart() { l.change(func() { l.previous, l.lines, l.run = l.lines, nil, l.run+1 }) }

// Followers returns the number of open streams.
func (l *Log) Followers() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.followers
}

// Requests returns how often the log has been asked for.
func (l *Log) Requests() int64 { return l.requests.Load() }

// LinesRead returns how many lines a kubelet would have parsed so far. It seeks to a tail, but parses
// every line on its way to a time.
func (l *Log) LinesRead() int64 { return l.linesRead.Load() }

func (l *Log) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Log) serve(w http.ResponseWriter, r *http.Request) {
	l.requests.Add(1)
	query := r.URL.Query()
	since, _ := time.Parse(time.RFC3339, query.Get("sinceTime")) // absent, it is the zero time
	follow := query.Get("follow") == "true"
	var file, run, sent int
	lines := func() []logLine {
		if query.Get("previous") == "true" {
			return l.previous
		}
		return l.lines
	}
	l.change(func() {
		file, run = l.file, l.run
		if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
			sent = max(0, len(lines())-tail)
		}
	})
	if follow {
		l.change(func() { l.followers++ })
		defer l.change(func() { l.followers-- })
	}
	for {
		l.mu.Lock()
		lines, changed, stalled, ended := lines(), l.changed, l.file != file, l.run != run
		l.mu.Unlock()
		if ended {
			return
		}
		for ; !stalled && sent < len(lines) && r.Context().Err() == nil; sent++ {
			line := lines[sent]
			l.linesRead.Add(1)
			if line.at.Before(since) {
				continue
			}
			if query.Get("timestamps") == "true" {
				fmt.Fprint(w, line.at.UTC().Format("2006-01-02T15:04:05.000000000Z07:00 "))
			}
			fmt.Fprintln(w, line.text)
		}
		if http.NewResponseController(w).Flush() != nil || !follow {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
