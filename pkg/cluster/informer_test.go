package cluster

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ownerfix/ownerfix/pkg/access"
)

// podServer lists and watches pods as an API server without watch-list does.
type podServer struct {
	mu   sync.Mutex
	pods []corev1.Pod
	// largestAnswer is the most pods that one list held.
	largestAnswer int
	// expireAt is a continue token that is refused once.
	expireAt string
	away     bool
	watcher  *watch.RaceFreeFakeWatcher
}

func newPodServer(pods int) *podServer {
	s := &podServer{}
	for i := range pods {
		s.pods = append(s.pods, testPod(fmt.Sprint("pod-", i), "app", corev1.PodRunning))
	}
	return s
}

func testPod(name, account string, phase corev1.PodPhase) corev1.Pod {
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, ResourceVersion: "1"},
		Spec:       corev1.PodSpec{ServiceAccountName: account}, Status: corev1.PodStatus{Phase: phase},
	}
}

func (s *podServer) list(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expireAt != "" && options.Continue == s.expireAt {
		s.expireAt = ""
		return nil, apierrors.NewResourceExpired("too old")
	}
	from, _ := strconv.Atoi(options.Continue)
	page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: s.pods[from:]}
	if limit := int(options.Limit); options.ResourceVersion != "0" && limit > 0 && limit < len(page.Items) {
		page.Items, page.Continue = page.Items[:limit], strconv.Itoa(from+limit)
	}
	s.largestAnswer = max(s.largestAnswer, len(page.Items))
	return page.DeepCopy(), nil
}

func (s *podServer) watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.away:
		return nil, syscall.ECONNREFUSED
	case options.SendInitialEvents != nil:
		return nil, apierrors.NewBadRequest("watch-list is off")
	}
	s.watcher = watch.NewRaceFreeFake()
	return s.watcher, nil
}

// do changes the server, and waits until the informer has done all that it can without time passing.
func (s *podServer) do(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	synctest.Wait()
}

// startLive returns a view of nothing but the server's pods.
func startLive(t *testing.T, s *podServer) *Live {
	live := &Live{pods: newPodInformer(&toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch})}
	var running sync.WaitGroup
	running.Go(func() { live.pods.RunWithContext(t.Context()) })
	t.Cleanup(running.Wait)
	require.True(t, toolscache.WaitForCacheSync(t.Context().Done(), live.pods.HasSynced))
	time.Sleep(time.Minute) // the informer takes a watch that ends at once for a failure
	return live
}

var app = access.Account{Namespace: "shop", Name: "app"}

func TestPodsAreListedInPagesAndNoneIsLostWhenAListExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newPodServer(10*pageSize + 1)
		server.expireAt = strconv.Itoa(3 * pageSize)
		live := startLive(t, server)
		assert.Len(t, live.Pods(app), len(server.pods))
		assert.Equal(t, pageSize, server.largestAnswer)
		assert.Equal(t, "7", live.pods.LastSyncResourceVersion())
	})
}

func TestANewListTellsListenersOnlyOfWhatChanged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newPodServer(4)
		live := startLive(t, server)
		var heard []string
		require.NoError(t, live.OnPodChange(func(pod *Pod) {
			server.mu.Lock()
			defer server.mu.Unlock()
			heard = append(heard, pod.Name+" of "+pod.Account.Name)
		}))
		synctest.Wait()
		server.do(func() {
			heard, server.pods = nil, server.pods[:3]
			changed, replaced := &server.pods[1], &server.pods[2]
			changed.ResourceVersion = "2"
			replaced.ResourceVersion, replaced.UID, replaced.Spec.ServiceAccountName = "3", "new", "other"
			server.watcher.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		})
		time.Sleep(time.Minute)
		server.do(func() {
			assert.ElementsMatch(t, []string{"pod-1 of app", "pod-2 of app", "pod-2 of other", "pod-3 of app"}, heard)
		})
		assert.Nil(t, live.Pod("shop", "pod-3"))
	})
}

func TestAWatchIsBackSecondsAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newPodServer(1)
		live := startLive(t, server)
		server.do(func() {
			server.away = true
			server.watcher.Stop()
		})
		time.Sleep(5 * time.Minute)
		server.do(func() { server.away = false })
		time.Sleep(2 * reconnectEvery)
		synctest.Wait()
		server.do(func() { server.watcher.Add(new(testPod("late", "job", corev1.PodSucceeded))) })

		assert.ElementsMatch(t, []access.Account{app, {Namespace: "shop", Name: "job"}}, live.Accounts())
		assert.Equal(t, []access.Account{app}, live.Running())
	})
}
