package status

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

func policy(conditions ...metav1.Condition) v1alpha1.RemediationPolicy {
	return v1alpha1.RemediationPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}, Status: v1alpha1.RemediationPolicyStatus{Conditions: conditions},
	}
}

func condition(name string, status metav1.ConditionStatus) metav1.Condition {
	return metav1.Condition{Type: name, Status: status}
}

func TestChecks(t *testing.T) {
	running := appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(2))}, Status: appsv1.DeploymentStatus{ReadyReplicas: 1}}
	healthy := policy(condition("CanGrant", "True"), condition("GitReady", "True"), condition("WitnessReady", "True"))
	broken := policy(condition("CanGrant", "True"), condition("Ready", "False"), condition("GitReady", "False"), condition("WitnessReady", "False"))
	healthy.Spec.Git, broken.Spec.Git = &v1alpha1.GitSpec{}, &v1alpha1.GitSpec{}
	edited := healthy
	edited.Generation++
	for name, test := range map[string]struct {
		install
		want [4]string // controller, granting, Git, witness
	}{
		"all works":          {install{controllers: []appsv1.Deployment{running}, policy: healthy}, [4]string{ok, ok, ok, ok}},
		"all is broken":      {install{policy: broken}, [4]string{failing, failing, failing, failing}},
		"nothing is visible": {install{controllersHidden: true}, [4]string{unknown, unknown, off, unknown}},
		"two namesakes":      {install{controllers: []appsv1.Deployment{running, running}, policy: edited}, [4]string{unknown, ok, unknown, ok}},
		"a bare bundle":      {install{permission: absent, fence: absent, webhook: absent}, [4]string{failing, off, off, off}},
		"no fence":           {install{permission: present, fence: absent, webhook: present}, [4]string{failing, failing, off, unknown}},
		"a silent witness":   {install{policy: policy(condition("CanGrant", "False")), webhook: present}, [4]string{failing, off, off, failing}},
	} {
		assert.Equal(t, test.want, [4]string{test.controller().State, test.granting().State, test.git().State, test.witness().State}, name)
	}
}

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func remediation(name, account string, minute int, state v1alpha1.RemediationState, granted, recovered string) v1alpha1.Remediation {
	return v1alpha1.Remediation{
		ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(start.Add(time.Duration(minute) * time.Minute))},
		Spec: v1alpha1.RemediationSpec{
			ServiceAccount: access.Account{Namespace: "ops", Name: account}, Permission: grant.Finalizers(v1alpha1.GroupResource{Resource: "pods"}),
		},
		Status: v1alpha1.RemediationStatus{State: state, Conditions: []metav1.Condition{
			{Type: "Granted", Reason: granted}, {Type: "Recovered", Reason: recovered}, {Type: "NeedsApproval", Reason: "AddsPower"},
		}},
	}
}

func TestBlockedListsWhatNeedsAPersonByAccountAndAge(t *testing.T) {
	denial := func(name string, state v1alpha1.DenialState, user string) v1alpha1.Denial {
		return v1alpha1.Denial{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: v1alpha1.DenialSpec{
				Variant: v1alpha1.VariantFinalizers, ServiceAccount: &access.Account{Namespace: "ops", Name: "c"}, User: user,
				Scope: v1alpha1.InUnknown, Sightings: v1alpha1.Sightings{FirstSeen: metav1.NewTime(start.Add(time.Hour))},
			},
			Status: v1alpha1.DenialStatus{State: state},
		}
	}
	all := blocked([]v1alpha1.Remediation{
		remediation("stuck", "a", 2, v1alpha1.StateGranted, "Automatic", "AwaitingRetry"),
		remediation("no-help", "b", 3, v1alpha1.StateGranted, "Approved", "StillRefused"),
		remediation("waits", "b", 1, v1alpha1.StateProposed, "NeedsApproval", "NotAllowed"),
		remediation("unfenced", "a", 4, v1alpha1.StateProposed, "PermissionMissing", "NotAllowed"),
		remediation("ignored", "a", 0, v1alpha1.StateProposed, "IgnoreMode", "NotAllowed"),
		remediation("rejected", "a", 0, v1alpha1.StateRejected, "Rejected", "NotAllowed"),
		remediation("recovered", "a", 0, v1alpha1.StateRecovered, "Automatic", "ChildExists"),
	}, []v1alpha1.Denial{
		denial("tie", v1alpha1.DenialAmbiguous, ""), denial("known", v1alpha1.DenialAttributed, ""), denial("person", v1alpha1.DenialReported, "dana"),
	})
	var next []string
	for _, b := range all {
		next = append(next, b.Next)
	}
	require.Equal(t, []string{
		"oc ownerfix approve waits", "oc describe remediations.ownerfix.io/no-help",
		"oc ownerfix approve --restart stuck", "oc ownerfix setup",
		"oc ownerfix approve denial/tie --owner=OWNER -n NS",
	}, next)
	assert.Equal(t, new(true), all[0].AddsPower)
	assert.Nil(t, all[4].AddsPower)
}
