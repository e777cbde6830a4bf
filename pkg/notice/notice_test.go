package notice

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

var (
	widgets  = v1alpha1.GroupResource{Group: "example.com", Resource: "widgets"}
	fleets   = v1alpha1.GroupResource{Group: "example.com", Resource: "fleets"}
	services = v1alpha1.GroupResource{Resource: "services"}
	catalog  = kinds.NewCatalog([]kinds.Kind{
		{GroupResource: widgets, Version: "v1", Kind: "Widget", Namespaced: true},
		{GroupResource: fleets, Version: "v1", Kind: "Fleet"},
		{GroupResource: services, Version: "v1", Kind: "Service", Namespaced: true},
	})
	operator = v1alpha1.ServiceAccountReference{Namespace: "ops", Name: "operator"}
	checkout = v1alpha1.Evidence{
		ChildResource: services, ChildNamespace: "shop", ChildName: "checkout-web", OwnerName: "checkout",
	}
)

// remediation returns a guess for widgets, with the reasons of its Granted and Recovered conditions.
func remediation(state v1alpha1.RemediationState, granted, recovered string) *v1alpha1.Remediation {
	spec := v1alpha1.RemediationSpec{ServiceAccount: operator, Permission: grant.Finalizers(widgets)}
	r := grant.NewRemediation(spec, v1alpha1.Inferred)
	r.Status.State, r.Status.Evidence = state, []v1alpha1.Evidence{checkout}
	r.Status.Conditions = []metav1.Condition{
		{Type: "Granted", Reason: granted, Message: "for admins"}, {Type: "Recovered", Reason: recovered},
	}
	if recovered != v1alpha1.ReasonNotAllowed {
		r.Status.AllowedAt = &metav1.Time{}
	}
	return r
}

func TestWhatTheTeamIsTold(t *testing.T) {
	disproved := remediation("Granted", "Automatic", "StillRefused")
	disproved.Labels[v1alpha1.VerdictLabel] = string(v1alpha1.Disproved)
	for name, test := range map[string]struct {
		remediation *v1alpha1.Remediation
		reason      Reason
		says        string
	}{
		"a proposal":      {remediation("Proposed", "ProposeMode", "NotAllowed"), Waiting, "probably lacks"},
		"an obstacle":     {remediation("Blocked", "WriteRefused", "NotAllowed"), Waiting, "waits for a cluster admin"},
		"a rejection":     {remediation("Rejected", "Rejected", "NotAllowed"), Rejected, "rejected it"},
		"a grant":         {remediation("Granted", "Approved", "AwaitingRetry"), Fixed, "now has"},
		"a held write":    {remediation("Recovered", "Automatic", "Prevented"), Fixed, "before any write was refused"},
		"other RBAC":      {remediation("Covered", "Covered", "ChildExists"), Fixed, "now has"},
		"a wrong choice":  {remediation("Granted", "Approved", "StillRefused"), Unknown, "did not help"},
		"not yet allowed": {remediation: remediation("Granted", "Approved", "NotAllowed")},
		"ignored":         {remediation: remediation("Proposed", "IgnoreMode", "NotAllowed")},
		"withdrawn":       {remediation: disproved},
	} {
		notices := OfRemediation(test.remediation, nil, catalog, time.Time{}).Notices
		if test.reason == "" {
			assert.Empty(t, notices, name)
			continue
		}
		require.Len(t, notices, 1, name)
		assert.Equal(t, test.reason, notices[0].Reason, name)
		assert.Contains(t, notices[0].Message, test.says, name)
		assert.Contains(t, notices[0].Message, "update widgets.example.com/finalizers", name)
		assert.NotContains(t, notices[0].Message, "for admins", name)
	}
}

func objectsOf(r *v1alpha1.Remediation, denials ...v1alpha1.Denial) (names []string) {
	for _, n := range OfRemediation(r, denials, catalog, time.Time{}).Notices {
		names = append(names, n.Regarding.Kind+" "+n.Regarding.Namespace+"/"+n.Regarding.Name)
	}
	return names
}

func TestWhichObjectGetsTheNotice(t *testing.T) {
	objects := func(owner v1alpha1.GroupResource, evidence ...v1alpha1.Evidence) []string {
		r := remediation("Proposed", "ProposeMode", "NotAllowed")
		r.Spec.Permission, r.Status.Evidence = grant.Finalizers(owner), evidence
		return objectsOf(r)
	}
	sibling, noOwnerName, noNamespace, clusterScoped := checkout, checkout, checkout, checkout
	sibling.ChildName = "checkout-admin"
	noOwnerName.OwnerName = ""
	noNamespace.ChildNamespace = ""
	clusterScoped.ChildResource = fleets
	assert.Equal(t, []string{"Widget shop/checkout", "Service shop/checkout-web"},
		objects(widgets, checkout, sibling, noOwnerName))
	assert.Equal(t, []string{"Service shop/checkout-web"}, objects(fleets, checkout),
		"the team cannot read a cluster-scoped owner's Events")
	assert.Empty(t, objects(widgets, noNamespace, clusterScoped))
}

func TestOwnersThatTheStatusHasNoRoomForGetANotice(t *testing.T) {
	r := remediation("Proposed", "ProposeMode", "NotAllowed")
	d := v1alpha1.Denial{Spec: v1alpha1.DenialSpec{Namespace: "shop", ChildResource: services}}
	d.Status.Children = []v1alpha1.Finding{{Child: "unrelated", Namespace: "shop"}, {
		Child: "cart-web", Namespace: "shop", Remediations: []v1alpha1.RemediationReference{{Name: r.Name}},
		Candidates: []v1alpha1.Candidate{{GroupResource: widgets, Name: "cart"}},
	}}
	assert.Equal(t, []string{"Widget shop/checkout", "Widget shop/cart"}, objectsOf(r, d))
}

func TestADenialHasANoticeOnlyWhileNoPermissionIsKnown(t *testing.T) {
	d := &v1alpha1.Denial{Spec: v1alpha1.DenialSpec{Namespace: "shop", ChildResource: services}}
	d.Status.Children = []v1alpha1.Finding{{Child: "known", State: v1alpha1.DenialAttributed}}
	assert.Empty(t, OfDenial(d, catalog).Notices)
	d.Status.Children = append(d.Status.Children, v1alpha1.Finding{Child: "web", State: v1alpha1.DenialAmbiguous})
	notices := OfDenial(d, catalog).Notices
	require.Len(t, notices, 1)
	assert.Equal(t, "web", notices[0].Regarding.Name)
	assert.Contains(t, notices[0].Message, "An operator was refused")
	d.Spec.User = "dana"
	assert.Empty(t, OfDenial(d, catalog).Notices)
}

func TestOnlyTheLatestEventCounts(t *testing.T) {
	waiting := Notice{Reason: Waiting, Subject: "a", Account: "ops/operator", Message: "waits"}
	waiting.Regarding.Namespace = "shop"
	fixed := waiting
	fixed.Reason = Fixed
	stored := func(n Notice, second int64) corev1.Event {
		event := n.Event("pod", time.Unix(second, 0))
		return corev1.Event{
			ObjectMeta: event.ObjectMeta, EventTime: event.EventTime, ReportingController: event.ReportingController,
			Reason: event.Reason, Message: event.Note, InvolvedObject: event.Regarding,
		}
	}
	renewed := stored(waiting, 1)
	renewed.Series = &corev1.EventSeries{LastObservedTime: metav1.NewMicroTime(time.Unix(3, 0))}
	assert.Equal(t, []Notice{fixed}, Current([]corev1.Event{stored(fixed, 2), {Reason: "Pulled"}, stored(waiting, 1)}))
	assert.Equal(t, []Notice{waiting}, Current([]corev1.Event{renewed, stored(fixed, 2)}))
	assert.Empty(t, Current([]corev1.Event{stored(waiting, 1), stored(waiting.withdrawal(), 2)}))
}
