package grant

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnOperatorGroupMakesOnlyAnUnmarkedNamespaceOrdinary(t *testing.T) {
	assert.True(t, IsPlatformNamespace(&metav1.ObjectMeta{Name: "openshift-logging"}, false))
	assert.False(t, IsPlatformNamespace(&metav1.ObjectMeta{Name: "openshift-logging"}, true))
	for _, namespace := range []metav1.ObjectMeta{
		{Name: "kube-system"},
		{Name: "openshift-monitoring"},
		{Name: "openshift-rbac-permissions"},
		{Name: "openshift-backplane-srep"},
		{Name: "openshift-compliance", Labels: map[string]string{"hive.openshift.io/managed": "true"}},
		{Name: "privileged", Labels: map[string]string{"openshift.io/run-level": "1"}},
		{Name: "openshift-console", Annotations: map[string]string{ReleaseAnnotationPrefix + "hypershift": "true"}},
		{Name: "openshift-console", OwnerReferences: []metav1.OwnerReference{{Kind: "ClusterVersion"}}},
	} {
		assert.True(t, IsPlatformNamespace(&namespace, true), "%+v", namespace)
	}
}
