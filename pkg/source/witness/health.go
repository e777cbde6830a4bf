package witness

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/metrics"
)

// health holds the WitnessReady condition, which is empty while the witness is off.
type health struct {
	mu        sync.Mutex
	condition metav1.Condition
	listeners []func()
}

// Health returns the policy's WitnessReady condition, and whether there is to be one.
func (w *Witness) Health() (metav1.Condition, bool) {
	w.health.mu.Lock()
	defer w.health.mu.Unlock()
	return w.health.condition, w.health.condition.Type != ""
}

// OnHealthChange has listener called when Health's answer changes.
func (w *Witness) OnHealthChange(listener func()) {
	w.health.mu.Lock()
	defer w.health.mu.Unlock()
	w.health.listeners = append(w.health.listeners, listener)
}

// Sees reports whether the witness is on, and able to report the writes that will be refused.
func (w *Witness) Sees() bool {
	condition, _ := w.Health()
	return condition.Status == metav1.ConditionTrue
}

// ProbeAgain tells the witness that ownerfix's own RBAC has changed, on which its probe depends.
func (w *Witness) ProbeAgain() { w.probe.rbacChanged.Store(time.Now().UnixNano()) }

func (w *Witness) checkHealth(ctx context.Context) {
	var condition metav1.Condition
	if current := w.credentials.Load(); current != nil {
		asking, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		reason, err := w.probe.answer(asking)
		condition = healthCondition(reason, err, current.certificate.Leaf.NotAfter, time.Now(), w.probe.namespace)
	}
	w.health.mu.Lock()
	before, listeners := w.health.condition, w.health.listeners
	// An error's text may differ each time, and a probe that shutdown cut short says nothing.
	unchanged := before.Reason == condition.Reason || ctx.Err() != nil
	if !unchanged {
		w.health.condition = condition
	}
	w.health.mu.Unlock()
	if unchanged {
		return
	}
	metrics.SetWitnessReady(condition.Reason, condition.Status == metav1.ConditionTrue)
	if condition.Status == metav1.ConditionFalse {
		log.FromContext(ctx).Info("The witness records nothing", "reason", condition.Reason, "cause", condition.Message)
	}
	for _, listener := range listeners {
		listener()
	}
}

func healthCondition(probed string, probeErr error, expiry, now time.Time, namespace string) metav1.Condition {
	condition := metav1.Condition{Type: v1alpha1.ConditionWitnessReady, Status: metav1.ConditionFalse, Reason: probed}
	switch {
	case now.After(expiry):
		condition.Reason, condition.Message = v1alpha1.ReasonCertificateExpired, fmt.Sprintf(
			"Its certificate expired at %s, so the API server skips it. See why it was not renewed: oc get "+
				"cronjobs,jobs -n %s",
			expiry.UTC().Format(time.RFC3339), namespace)
	case probeErr != nil:
		condition.Reason, condition.Message = v1alpha1.ReasonProbeFailed, fmt.Sprintf(
			"It records nothing, as it met an error in %.900v", probeErr)
	case probed == v1alpha1.ReasonProbeInconclusive:
		condition.Message = fmt.Sprintf("The controller may delete the Lease %s/%s, so the witness cannot tell "+
			"whether the admission "+
			"plugin is on, and records nothing. Take that permission away; to find it: oc adm policy who-can delete "+
			"leases -n %[1]s",
			namespace, probeLease)
	case probed == v1alpha1.ReasonNotEnforced:
		condition.Message = "The API server does not run OwnerReferencesPermissionEnforcement, so nothing is refused " +
			"and nothing recorded."
	default:
		condition.Status, condition.Message = metav1.ConditionTrue, "The admission plugin is on, and the witness can "+
			"tell what it will refuse."
	}
	return condition
}
