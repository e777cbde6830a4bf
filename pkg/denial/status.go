package denial

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// FromStatus returns the refusals that an object's status quotes, in a condition or any other field.
// A report has no time unless its condition has.
func FromStatus(object *unstructured.Unstructured) []Report {
	regarding := &corev1.ObjectReference{
		APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(),
		Name: object.GetName(),
	}
	var reports []Report
	var walk func(value any, at time.Time)
	walk = func(value any, at time.Time) {
		switch value := value.(type) {
		case string:
			for _, refusal := range Parse([]byte(value)) {
				reports = append(reports, Report{
					Refusal: refusal, Source: v1alpha1.SourceCondition, Time: at, Regarding: regarding,
					Origin: regarding.Namespace,
				})
			}
		case []any:
			for _, item := range value {
				walk(item, at)
			}
		case map[string]any:
			for _, field := range []string{"lastTransitionTime", "lastUpdateTime"} {
				text, _ := value[field].(string)
				if stamp, err := time.Parse(time.RFC3339, text); err == nil {
					at = stamp
				}
			}
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(value[key], at)
			}
		}
	}
	walk(object.Object["status"], time.Time{})
	return reports
}
