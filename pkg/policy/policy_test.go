package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/policy"
)

func TestMode(t *testing.T) {
	spec := v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply, Rules: []v1alpha1.PolicyRule{
		{Namespaces: []string{"team-*"}, ServiceAccounts: []string{"ci"}, Mode: v1alpha1.ModeIgnore},
		{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "prod"}},
			Mode:              v1alpha1.ModePropose,
		},
	}}
	mode := func(namespace, name, tier string) v1alpha1.Mode {
		return policy.Mode(spec, v1alpha1.ServiceAccountReference{Namespace: namespace, Name: name},
			map[string]string{"tier": tier})
	}
	require.NoError(t, policy.Validate(spec))
	assert.Equal(t, v1alpha1.ModeIgnore, mode("team-a", "ci", "prod"), "the first match wins")
	assert.Equal(t, v1alpha1.ModePropose, mode("team-a", "operator", "prod"))
	assert.Equal(t, v1alpha1.ModeApply, mode("shop", "ci", "dev"))

	spec.Rules[1].NamespaceSelector.MatchLabels["not a label"] = "x"
	require.ErrorContains(t, policy.Validate(spec), "spec.rules[1].namespaceSelector")
	assert.Equal(t, v1alpha1.ModePropose, mode("shop", "ci", "dev"), "a faulty rule must not let Apply through")

	spec = v1alpha1.RemediationPolicySpec{}
	assert.Equal(t, v1alpha1.ModePropose, mode("shop", "ci", "dev"))
}

func TestEachSettingComesFromTheFirstRuleThatHasIt(t *testing.T) {
	spec := v1alpha1.RemediationPolicySpec{Mode: v1alpha1.ModeApply, Rules: []v1alpha1.PolicyRule{
		{Namespaces: []string{"team-*"}, Restart: v1alpha1.RestartIfStuck},
		{Namespaces: []string{"team-a"}, Mode: v1alpha1.ModeIgnore, Restart: v1alpha1.RestartNever},
	}}
	for namespace, want := range map[string]string{
		"team-a": "Ignore IfStuck", "team-b": "Apply IfStuck", "other": "Apply Never",
	} {
		account := v1alpha1.ServiceAccountReference{Namespace: namespace, Name: "operator"}
		assert.Equal(t, want, string(policy.Mode(spec, account, nil))+" "+string(policy.Restart(spec, account, nil)))
	}
}
