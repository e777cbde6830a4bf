package installer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMarked(t *testing.T) {
	type marks = map[string]string
	helm := marks{"meta.helm.sh/release-name": "db", "meta.helm.sh/release-namespace": "data"}
	const tracking = "argocd.argoproj.io/tracking-id"
	for name, c := range map[string]struct {
		labels, annotations marks
		want                string
	}{
		"Helm": {
			marks{"helm.sh/chart": "db-2-operator-1.4.0-rc.1_b7"}, helm, "Helm data db 1.4.0-rc.1+b7",
		},
		"Flux drives Helm": {
			marks{"helm.toolkit.fluxcd.io/name": "db", "helm.toolkit.fluxcd.io/namespace": "flux"}, helm, "Flux flux db",
		},
		"Flux":                 {marks{"kustomize.toolkit.fluxcd.io/name": "apps"}, nil, "Flux apps"},
		"Argo CD":              {nil, marks{tracking: "team_db:apps/Deployment:data/operator"}, "ArgoCD team db"},
		"a copied tracking ID": {nil, marks{tracking: "db:apps/Deployment:data/other"}, ""},
		"a rendered chart": {
			marks{"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "db"}, nil, "",
		},
		"a name that is not plain": {nil, marks{"meta.helm.sh/release-name": "db\n@everyone"}, ""},
	} {
		got := Workload{
			"apps", "Deployment", metav1.ObjectMeta{
				Namespace: "data", Name: "operator", Labels: c.labels, Annotations: c.annotations,
			},
		}.Marked()
		assert.Equal(t, strings.Fields(c.want),
			strings.Fields(strings.Join([]string{string(got.Tool), got.Namespace, got.Name, got.Version}, " ")), name)
	}
}

func TestOLMv1HasNoNamespace(t *testing.T) {
	labels := map[string]string{
		"olm.operatorframework.io/owner-kind": "ClusterExtension", "olm.operatorframework.io/owner-name": "db",
	}
	record, found := Workload{ObjectMeta: metav1.ObjectMeta{Namespace: "data", Labels: labels}}.OLM()
	assert.True(t, found)
	assert.Equal(t, OLMRecord{Name: "db"}, record)
}
