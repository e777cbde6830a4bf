package controllers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/ownerfix/ownerfix/config/monitoring"
)

const (
	// restoreMonitoringEvery is how often both objects are applied again. That costs less than watching their kinds.
	restoreMonitoringEvery = 30 * time.Minute
	lookForTokenEvery      = 2 * time.Second
)

// monitoringReconciler keeps the ServiceMonitor and the PrometheusRule, where their kinds are served.
// They cannot be shipped as manifests: those would fail on a cluster without the kinds, and a bundle does not know
// the namespace, which is part of the certificate's name.
type monitoringReconciler struct {
	reconciler
}

func setupMonitoring(mgr manager.Manager, shared reconciler) error {
	if !shared.options.Monitoring {
		return nil
	}
	// The manager's client would start to watch each kind that it writes.
	direct, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	shared.client = direct
	r := &monitoringReconciler{shared}
	return builder.ControllerManagedBy(mgr).Named("monitoring").
		WatchesRawSource(source.Func(func(ctx context.Context, queue requestQueue) error {
			enqueue := func() { queue.Add(request(monitoring.Service)) }
			shared.live.OnKindsChange(enqueue)
			go r.watchToken(ctx, r.isTokenMissing(), enqueue)
			enqueue()
			return shared.live.Wait(ctx)
		})).
		Complete(r)
}

// isTokenMissing reports whether Prometheus lacks the Secret that it scrapes with. The controller may read
// no Secret, so its pod mounts one harmless key of that one. Without that volume the controller cannot tell,
// and assumes that the token exists.
func (r *monitoringReconciler) isTokenMissing() bool {
	_, volumeErr := os.Stat(r.options.ScrapeSecret)
	_, keyErr := os.Stat(filepath.Join(r.options.ScrapeSecret, corev1.ServiceAccountNamespaceKey))
	return volumeErr == nil && keyErr != nil
}

// watchToken calls changed whenever the token comes or goes.
func (r *monitoringReconciler) watchToken(ctx context.Context, missing bool, changed func()) {
	wait.UntilWithContext(ctx, func(context.Context) {
		if was := missing; r.isTokenMissing() != was {
			missing = !was
			changed()
		}
	}, lookForTokenEvery)
}

func (r *monitoringReconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	catalog := r.live.Kinds()
	objects, err := monitoring.Objects(r.options.Namespace, catalog.HasGroup(configv1.GroupName))
	if err != nil {
		return reconcile.Result{}, err
	}
	var errs []error
	for _, object := range objects {
		if _, served := catalog.ByKind(object.GetAPIVersion(), object.GetKind()); !served {
			continue
		}
		// OpenShift alerts on a ServiceMonitor without its Secret, and with no scrape OwnerfixDown would fire.
		if r.isTokenMissing() {
			errs = append(errs, client.IgnoreNotFound(r.client.Delete(ctx, object)))
			continue
		}
		// The Service owns them, so that uninstalling removes them.
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: r.options.Namespace, Name: monitoring.Service}}
		if err := r.client.SubResource("status").Get(ctx, service, service); err != nil {
			return reconcile.Result{}, fmt.Errorf("reading the metrics Service: %w", err)
		}
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}
		object.SetOwnerReferences([]metav1.OwnerReference{owner})
		if err := r.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object),
			client.FieldOwner("ownerfix"), client.ForceOwnership); err != nil {
			errs = append(errs, fmt.Errorf("applying the %s: %w", object.GetKind(), err))
		}
	}
	return result(restoreMonitoringEvery, errors.Join(errs...))
}
