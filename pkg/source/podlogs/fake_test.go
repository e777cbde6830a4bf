package podlogs

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/cluster"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

const renewEvery = time.Minute

// fakeCluster is a cluster view and a kubelet in memory. It runs under synctest, whose clock is fake.
type fakeCluster struct {
	t     *testing.T
	index *access.Index

	mu          sync.Mutex
	pods        map[string]*cluster.Pod
	logs        map[string]*fakeLog
	ignored     map[access.Account]bool
	podChanged  func(*cluster.Pod)
	modeChanged func(namespace string)
	// reviewed counts the questions about each account's mode.
	reviewed map[access.Account]int
	// opened holds the pod of each request for a log.
	opened []string
	// latency is how long a request takes, and failure is what it then returns.
	latency time.Duration
	failure error
	reports []denial.Report
}

type fakeLine struct {
	at   time.Time
	text string
}

// fakeLog is the log of a pod's only container.
type fakeLog struct {
	lines, previous []fakeLine
	// An open stream stalls when file changes.
	file               int
	streams, linesRead int
	written            chan struct{}
}

func withFakeCluster(t *testing.T, test func(*fakeCluster)) {
	synctest.Test(t, func(t *testing.T) {
		w := &fakeCluster{
			t: t, index: access.NewIndex(), pods: map[string]*cluster.Pod{}, logs: map[string]*fakeLog{},
			ignored: map[access.Account]bool{}, reviewed: map[access.Account]int{}, podChanged: func(*cluster.Pod) {},
		}
		w.index.Set(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "edit"}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"create"}},
		}})
		test(w)
	})
}

// start runs a Source for the rest of the test.
func (w *fakeCluster) start() {
	s := &Source{view: w, open: w.open, reconnect: renewEvery, record: func(report denial.Report) {
		w.locked(func() { w.reports = append(w.reports, report) })
	}}
	done := make(chan error)
	go func() { done <- s.Run(w.t.Context()) }()
	w.t.Cleanup(func() { assert.NoError(w.t, <-done) })
	synctest.Wait()
}

func (w *fakeCluster) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *fakeCluster) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// accountOf gives each pod an account and a namespace of its own, but "op.2" those of "op".
func accountOf(pod string) access.Account {
	namespace, _, _ := strings.Cut(pod, ".")
	return access.Account{Namespace: namespace, Name: "robot"}
}

func editBinding(pod string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: accountOf(pod).Namespace, Name: "edit"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "edit"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "robot"}},
	}
}

// add runs a pod whose account is bound to edit.
func (w *fakeCluster) add(name string, changes ...func(*cluster.Pod)) {
	w.index.Set(editBinding(name))
	w.locked(func() {
		w.logs[name] = &fakeLog{written: make(chan struct{})}
		w.pods[name] = &cluster.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: accountOf(name).Namespace, Name: name, UID: types.UID(name)},
			Account:    accountOf(name), Node: "node", Containers: []cluster.Container{{Name: "main", Running: true}},
		}
	})
	w.change(name, changes...)
}

func task(pod *cluster.Pod) { pod.Task = true }

func ended(ago time.Duration) func(*cluster.Pod) {
	return func(pod *cluster.Pod) {
		pod.Ended, pod.LastExit, pod.Containers[0].Running = true, time.Now().Add(-ago), false
	}
}

func (w *fakeCluster) change(name string, changes ...func(*cluster.Pod)) {
	pod := w.Pod(name, name).DeepCopyObject().(*cluster.Pod)
	for _, change := range changes {
		change(pod)
	}
	w.locked(func() { w.pods[name] = pod })
	w.podChanged(pod)
}

func refusalOf(child string) string {
	return fmt.Sprintf(`configmaps %q is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a `+
		`resource you can't set finalizers on`, child)
}

func chatter(lines int) []string { return slices.Repeat([]string{"all is well"}, lines) }

// print gives each line a time of its own, and printTogether all the same, as CRI-O does.
func (w *fakeCluster) print(pod string, lines ...string) {
	now := time.Now()
	time.Sleep(time.Duration(len(lines)))
	w.write(pod, now.Add(1), 1, lines)
}

func (w *fakeCluster) printTogether(pod string, lines ...string) { w.write(pod, time.Now(), 0, lines) }

func (w *fakeCluster) write(pod string, at time.Time, step time.Duration, lines []string) {
	w.locked(func() {
		log := w.logs[pod]
		for i, text := range lines {
			log.lines = append(log.lines, fakeLine{at.Add(time.Duration(i) * step), text})
		}
		close(log.written)
		log.written = make(chan struct{})
	})
}

// stall makes the pod's open streams fall silent.
func (w *fakeCluster) stall(pod string) { w.locked(func() { w.logs[pod].file++ }) }

func (w *fakeCluster) log(pod string) (log fakeLog) {
	w.locked(func() { log = *w.logs[pod] })
	return log
}

// children returns the child of each refusal reported so far.
func (w *fakeCluster) children() (names []string) {
	synctest.Wait()
	w.locked(func() {
		for _, report := range w.reports {
			names = append(names, report.Name)
		}
	})
	return names
}

func (w *fakeCluster) requests() (pods []string) {
	w.locked(func() { pods = slices.Clone(w.opened) })
	return pods
}

func (w *fakeCluster) open(ctx context.Context, pod *cluster.Pod, options *corev1.PodLogOptions) (io.ReadCloser, error) {
	var latency time.Duration
	var failure error
	w.locked(func() { w.opened, latency, failure = append(w.opened, pod.Name), w.latency, w.failure })
	if time.Sleep(latency); failure != nil {
		return nil, failure
	}
	ctx, cancel := context.WithCancel(ctx)
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() { in.CloseWithError(w.serve(ctx, pod.Name, options, in)) }()
	return struct {
		io.Reader
		io.Closer
	}{out, closer(cancel)}, nil
}

type closer func()

func (c closer) Close() error {
	c()
	return nil
}

// serve follows the kubelet: it seeks to a tail, and parses every line on its way to a time.
func (w *fakeCluster) serve(ctx context.Context, pod string, options *corev1.PodLogOptions, out io.Writer) error {
	if options.Follow {
		w.locked(func() { w.logs[pod].streams++ })
		defer w.locked(func() { w.logs[pod].streams-- })
	}
	opened, next := w.log(pod), -1
	for log := opened; ; log = w.log(pod) {
		if options.Previous {
			log.lines = log.previous
		}
		if next < 0 {
			if next = 0; options.TailLines != nil {
				next = max(0, len(log.lines)-int(*options.TailLines))
			}
		}
		for ; log.file == opened.file && next < len(log.lines); next++ {
			w.locked(func() { w.logs[pod].linesRead++ })
			line := log.lines[next]
			if options.SinceTime != nil && line.at.Before(options.SinceTime.Truncate(time.Second)) {
				continue
			}
			if _, err := fmt.Fprintln(out, line.at.UTC().Format(time.RFC3339Nano), line.text); err != nil {
				return err
			}
		}
		if !options.Follow {
			return nil
		}
		select {
		case <-log.written:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (w *fakeCluster) Access() *access.Index { return w.index }

func (w *fakeCluster) Mode(account access.Account) (mode v1alpha1.Mode) {
	w.locked(func() {
		if w.reviewed[account]++; w.ignored[account] {
			mode = v1alpha1.ModeIgnore
		}
	})
	return mode
}

func (w *fakeCluster) OnModeChange(listener func(string)) { w.modeChanged = listener }

func (w *fakeCluster) names() (names []string) {
	w.locked(func() { names = slices.Sorted(maps.Keys(w.pods)) })
	return names
}

func (w *fakeCluster) Accounts() (accounts []access.Account) {
	for _, name := range w.names() {
		accounts = append(accounts, accountOf(name))
	}
	return accounts
}

func (w *fakeCluster) Pods(account access.Account) (pods []*cluster.Pod) {
	for _, name := range []string{account.Namespace, account.Namespace + ".2"} {
		if pod := w.Pod(account.Namespace, name); pod != nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (w *fakeCluster) Pod(_, name string) (pod *cluster.Pod) {
	w.locked(func() { pod = w.pods[name] })
	return pod
}

func (w *fakeCluster) OnPodChange(listener func(*cluster.Pod)) error {
	w.podChanged = listener
	for _, name := range w.names() {
		listener(w.Pod(name, name))
	}
	return nil
}
