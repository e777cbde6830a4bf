package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	logStreams       = 200
	nodes            = 10
	eventsPerProject = 100
	// Each stream carries ten lines a second for this long.
	logFor = 20 * time.Second
)

// memorySteps grow one cluster. Their order saves restarts of the API server.
var memorySteps = []struct {
	key       string
	pods      int
	watchList bool
	target    float64
}{
	{"rss_watch_list_mib", 5000, true, 80},
	{"rss_mib", 5000, false, 80},
	{"rss_15k_pods_mib", 15_000, false, 96},
	{"rss_15k_pods_watch_list_mib", 15_000, true, 96},
	{"rss_50k_pods_watch_list_mib", 50_000, true, 192},
	{"rss_50k_pods_mib", 50_000, false, 192},
}

// withWatchList sets the API server's gate. It is off in OpenShift 4.18 and 4.20.
func withWatchList(on bool) func(*envtest.Arguments) {
	return func(args *envtest.Arguments) { args.Set("feature-gates", fmt.Sprint("WatchList=", on)) }
}

func measureMemory(ctx context.Context) ([]figure, error) {
	options := testenv.Options{Configure: withWatchList(memorySteps[0].watchList)}
	return withRig(ctx, options, func(r *rig) (figures []figure, _ error) {
		operator, logs, streamsErr := r.addStreams(ctx)
		seeder, seedErr := r.addProjects(ctx)
		if err := errors.Join(streamsErr, seedErr); err != nil {
			return nil, err
		}
		if err := seeder.addEvents(ctx, eventsPerProject); err != nil {
			return nil, err
		}
		pods, base := 0, 0.0
		for _, step := range memorySteps {
			if step.pods > pods {
				if pods > 0 && !measureGrowth {
					return figures, nil
				}
				if err := seeder.addPods(ctx, seeder.pod, pods/projects, step.pods/projects); err != nil {
					return figures, err
				}
				pods = step.pods
			}
			if err := r.setWatchList(ctx, step.watchList); err != nil {
				return figures, err
			}
			peak, err := r.peakOfNewManager(ctx, step.key, operator, logs)
			if err != nil {
				return figures, err
			}
			if step.key == "rss_mib" {
				base = peak
			}
			detail := fmt.Sprintf("%d pods of %.1f KiB, watch-list %t", pods, seeder.podKiB(), step.watchList)
			figures = append(figures, figure{step.key, peak, step.target, detail})
		}
		if err := seeder.addRBAC(ctx, 9*rbacPerProject); err != nil {
			return figures, err
		}
		peak, err := r.peakOfNewManager(ctx, "rss_growth_at_10x", operator, logs)
		detail := fmt.Sprintf("%.0f MiB with %d pods and %d RBAC objects", peak, pods, 10*rbacPerProject*projects)
		return append(figures, figure{"rss_growth_at_10x", peak / base, 4, detail}), err
	})
}

// setWatchList restarts the API server, unless it already does as asked.
func (r *rig) setWatchList(ctx context.Context, on bool) error {
	if serves, err := r.servesWatchList(ctx); err != nil || serves == on {
		return err
	}
	server := r.ControlPlane.APIServer
	withWatchList(on)(server.Configure())
	if err := errors.Join(server.Stop(), server.Start()); err != nil {
		return err
	}
	return awaitLong(ctx, "the API server's new gate", func(ctx context.Context) error {
		serves, err := r.servesWatchList(ctx)
		if err == nil && serves != on {
			err = errors.New("it has no effect")
		}
		return err
	})
}

// servesWatchList fails until the API server's cache of pods is full.
func (r *rig) servesWatchList(ctx context.Context) (bool, error) {
	none := client.InNamespace("no-such-namespace")
	if err := r.Client.List(ctx, &corev1.PodList{}, none); err != nil {
		return false, err
	}
	watch, err := r.Client.Watch(ctx, &corev1.PodList{}, none, &client.ListOptions{Raw: &metav1.ListOptions{
		SendInitialEvents: new(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan, AllowWatchBookmarks: true,
	}})
	switch {
	case apierrors.IsInvalid(err):
		return false, nil
	case err != nil:
		return false, err
	}
	watch.Stop()
	return true, nil
}

func (r *rig) addStreams(ctx context.Context) (access.Account, []*testenv.Log, error) {
	account, log, err := r.addOperator(ctx, "operator", operatorRules)
	for i := 0; i < nodes && err == nil; i++ {
		err = r.AddNode(ctx, fmt.Sprint("worker-", i))
	}
	logs := []*testenv.Log{log}
	for len(logs) < logStreams && err == nil {
		pod := testenv.Pod(account, fmt.Sprint("operator-", len(logs)))
		pod.Spec.NodeName = fmt.Sprint("worker-", len(logs)%nodes)
		log, err = r.RunPod(ctx, pod)
		logs = append(logs, log)
	}
	return account, logs, err
}

// peakOfNewManager returns a manager's peak resident memory in MiB, from its start until it has read
// everything and made a grant.
func (r *rig) peakOfNewManager(
	ctx context.Context, name string, operator access.Account, logs []*testenv.Log,
) (float64, error) {
	// Events are listed in order of namespace, so this one's grant shows that all have been read.
	last := "zz-" + strings.ReplaceAll(name, "_", "-")
	err := testenv.Create(ctx, r.Client, testenv.Namespace(last), testenv.Object("Widget", last, "checkout"), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: last, Name: "refused"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "example.com/v1", Kind: "Widget", Namespace: last, Name: "checkout"},
		Message:        refusal,
	})
	options, optionsErr := r.shippedOptions(ctx)
	if err := errors.Join(err, optionsErr); err != nil {
		return 0, err
	}
	manager, err := r.LaunchManager(ctx, options)
	if err != nil {
		return 0, err
	}
	defer manager.Stop()
	if err := awaitFollowers(ctx, logs...); err != nil {
		return 0, err
	}
	random := rand.New(rand.NewPCG(1, 1))
	for end := time.Now().Add(logFor); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		for _, log := range logs {
			log.Print(ordinaryLine(random))
		}
	}
	grantErr := r.awaitGrant(ctx, operator, last)
	_, scrapeErr := r.Scrape(ctx, manager)
	peak, peakErr := peakRSS(manager.Process.Pid)
	return peak, errors.Join(grantErr, scrapeErr, peakErr, r.saveProfile(ctx, "heap?gc=1", name))
}
