// Command operator is a small, ordinary controller-runtime operator for the demo and the end-to-end
// tests. It gives each Widget a Service, and has no idea that it lacks widgets/finalizers.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	namespace := flag.String("namespace", "", "The namespace to watch.")
	silent := flag.Bool("silent", false, "Log nothing.")
	gadget := flag.String("gadget", "", "A Gadget that owns each Service too.")
	hang := flag.String("hang", "", "Do nothing but take connections at this address, and never answer.")
	flag.Parse()
	if *silent {
		ctrl.SetLogger(logr.Discard())
	} else {
		ctrl.SetLogger(zap.New())
	}
	var err error
	if *hang != "" {
		err = neverAnswer(ctrl.SetupSignalHandler(), *hang)
	} else {
		err = run(*namespace, *gadget)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func neverAnswer(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	<-ctx.Done()
	return listener.Close()
}

func run(namespace, gadget string) error {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	retries := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](5*time.Millisecond, 2*time.Second)
	err = ctrl.NewControllerManagedBy(mgr).For(example("Widget")).
		WithOptions(controller.Options{RateLimiter: retries}).
		Complete(reconciler{mgr.GetClient(), gadget})
	if err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func example(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: kind}}
}

type reconciler struct {
	client.Client
	gadget string
}

func (r reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	widget := example("Widget")
	if err := r.Get(ctx, req.NamespacedName, widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name + "-web"},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}
	if err := ctrl.SetControllerReference(widget, service, r.Scheme()); err != nil {
		return ctrl.Result{}, err
	}
	if r.gadget != "" {
		gadget := example("Gadget")
		if err := r.Get(ctx, client.ObjectKey{Namespace: req.Namespace, Name: r.gadget}, gadget); err != nil {
			return ctrl.Result{}, err
		}
		if err := controllerutil.SetOwnerReference(gadget, service, r.Scheme(),
			controllerutil.WithBlockOwnerDeletion(true)); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, client.IgnoreAlreadyExists(r.Create(ctx, service))
}
