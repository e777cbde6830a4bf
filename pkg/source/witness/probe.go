package witness

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
)

const (
	probeLease = denial.ProbeLease
	// probeEvery is long because each probe is a refusal in the audit log. The answer changes only with
	// the API server's flags, or with ownerfix's own RBAC, which is watched.
	probeEvery = 5 * time.Minute
)

// probe finds out whether the API server runs the admission plugin. The controller may update its
// leases but not delete them, so with the plugin on it cannot give one an owner.
type probe struct {
	clientset kubernetes.Interface
	namespace string
	// rbacChanged is when ownerfix's own RBAC last changed, in Unix nanoseconds.
	rbacChanged atomic.Int64

	mu    sync.Mutex
	asked time.Time
	// reason is one of ConditionWitnessReady's.
	reason string
}

func newProbe(clientset kubernetes.Interface, namespace string) *probe {
	return &probe{clientset: clientset, namespace: namespace}
}

// answer returns Enforced, NotEnforced or ProbeInconclusive.
func (p *probe) answer(ctx context.Context) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The API server may learn of RBAC a moment later than ownerfix, so an answer from that moment is not kept.
	outdatedAt := time.Unix(0, p.rbacChanged.Load()).Add(time.Second)
	if time.Since(p.asked) < probeEvery && (p.asked.After(outdatedAt) || time.Now().Before(outdatedAt)) {
		return p.reason, nil
	}
	asked := time.Now()
	reason, err := p.ask(ctx)
	if err != nil {
		return "", fmt.Errorf("probing for the admission plugin with Lease %s: %w", probeLease, err)
	}
	p.asked, p.reason = asked, reason
	return reason, nil
}

func (p *probe) ask(ctx context.Context) (string, error) {
	leases := p.clientset.CoordinationV1().Leases(p.namespace)
	lease, err := leases.Get(ctx, probeLease, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: probeLease}},
			metav1.CreateOptions{})
	}
	if err != nil {
		return "", err
	}
	lease.OwnerReferences = append(lease.OwnerReferences, metav1.OwnerReference{
		APIVersion: coordinationv1.SchemeGroupVersion.String(), Kind: "Lease", Name: lease.Name, UID: lease.UID,
	})
	switch _, err = leases.Update(ctx, lease, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); {
	case apierrors.IsForbidden(err) && len(denial.Parse([]byte(err.Error()))) > 0:
		return v1alpha1.ReasonEnforced, nil
	case err != nil:
		return "", err
	}
	review, err := p.clientset.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
		&authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: "delete", Group: coordinationv1.GroupName, Resource: "leases", Namespace: p.namespace, Name: probeLease,
			}},
		}, metav1.CreateOptions{})
	switch {
	case err != nil:
		return "", err
	case review.Status.Allowed:
		return v1alpha1.ReasonProbeInconclusive, nil
	default:
		return v1alpha1.ReasonNotEnforced, nil
	}
}
