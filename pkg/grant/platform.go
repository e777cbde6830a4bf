package grant

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ReleaseAnnotationPrefix starts the annotations on the objects of an OpenShift release.
const ReleaseAnnotationPrefix = "include.release.openshift.io/"

// syncedByHive labels what a managed cluster's provider has put there.
const syncedByHive = "hive.openshift.io/managed"

var (
	// forOperators are the namespaces that OpenShift sets aside for the operators that an admin installs.
	forOperators = []string{"openshift-operators", "openshift-operators-redhat"}
	// alwaysPlatform are privileged by name, or have an OperatorGroup of the platform's own.
	alwaysPlatform = []string{
		"openshift", "openshift-infra", "openshift-node", "openshift-monitoring", "openshift-operator-lifecycle-manager",
	}
	// ofSRE hold the operators with which Red Hat runs ROSA and OpenShift Dedicated, and so have OperatorGroups.
	// Namespaces that admins elsewhere install into, such as openshift-compliance, are known by syncedByHive instead.
	ofSRE = []string{
		"openshift-addon-operator", "openshift-aws-vpce-operator", "openshift-cloud-ingress-operator",
		"openshift-custom-domains-operator", "openshift-deployment-validation-operator",
		"openshift-managed-node-metadata-operator", "openshift-managed-upgrade-operator", "openshift-must-gather-operator",
		"openshift-observability-operator", "openshift-ocm-agent-operator", "openshift-osd-metrics",
		"openshift-rbac-permissions", "openshift-route-monitor-operator", "openshift-scanning", "openshift-security",
		"openshift-splunk-forwarder-operator", "openshift-sre-pruning", "openshift-suricata",
		"openshift-validation-webhook",
		"openshift-velero",
	}
)

// IsPlatform is IsPlatformNamespace for a namespace of which only the name is known. It errs towards yes.
func IsPlatform(namespace string) bool {
	return IsPlatformNamespace(&metav1.ObjectMeta{Name: namespace}, false)
}

// IsPlatformNamespace reports whether a namespace holds the platform's own accounts. An openshift-*
// namespace does, unless operators are installed there, which takes an OperatorGroup: by default only a
// cluster-admin can write one. Labels and annotations only ever count towards yes.
func IsPlatformNamespace(namespace metav1.Object, hasOperatorGroup bool) bool {
	name, runLevel := namespace.GetName(), namespace.GetLabels()["openshift.io/run-level"]
	switch {
	case strings.HasPrefix(name, "kube-"), slices.Contains(alwaysPlatform, name), runLevel == "0", runLevel == "1":
		return true
	case slices.Contains(ofSRE, name), strings.HasPrefix(name, "openshift-backplane"):
		return true
	case !strings.HasPrefix(name, "openshift-"), slices.Contains(forOperators, name):
		return false
	default:
		return !hasOperatorGroup || isInRelease(namespace) || namespace.GetLabels()[syncedByHive] == "true"
	}
}

// isInRelease reports whether the cluster version operator made the namespace.
func isInRelease(namespace metav1.Object) bool {
	for key := range namespace.GetAnnotations() {
		if strings.HasPrefix(key, ReleaseAnnotationPrefix) {
			return true
		}
	}
	return slices.ContainsFunc(namespace.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return ref.Kind == "ClusterVersion"
	})
}
