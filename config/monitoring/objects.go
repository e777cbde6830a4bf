// Package monitoring embeds the objects that the controller keeps for the Prometheus Operator.
package monitoring

import (
	_ "embed" // for the manifests
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// Service is the name of the Service in front of the metrics.
const Service = "ownerfix-metrics"

var (
	//go:embed servicemonitor.yaml
	serviceMonitor []byte
	//go:embed alerts.yaml
	alerts []byte
)

// Objects returns the ServiceMonitor and the PrometheusRule for an ownerfix in the namespace. Without
// OpenShift's service CA the certificate is self-signed, and so cannot be verified.
func Objects(namespace string, serviceCA bool) ([]*unstructured.Unstructured, error) {
	monitor, rule := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	if err := errors.Join(yaml.Unmarshal(serviceMonitor, monitor), yaml.Unmarshal(alerts, rule)); err != nil {
		return nil, err
	}
	monitor.SetNamespace(namespace)
	rule.SetNamespace(namespace)

	endpoints, _, err := unstructured.NestedSlice(monitor.Object, "spec", "endpoints")
	for _, item := range endpoints {
		endpoint, _ := item.(map[string]any)
		if serviceCA {
			err = errors.Join(
				err, unstructured.SetNestedField(endpoint, Service+"."+namespace+".svc", "tlsConfig", "serverName"))
		} else {
			endpoint["tlsConfig"] = map[string]any{"insecureSkipVerify": true}
		}
	}
	return []*unstructured.Unstructured{monitor, rule},
		errors.Join(err, unstructured.SetNestedSlice(monitor.Object, endpoints, "spec", "endpoints"))
}
