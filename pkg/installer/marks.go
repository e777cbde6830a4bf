// Package installer tells who manages an operator, from the marks (labels and annotations) that each tool
// leaves on a workload.
package installer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Workload is the object at the top of a pod's ownership chain, or one on the way there.
type Workload struct {
	Group, Kind string
	metav1.ObjectMeta
}

// OLMRecord is the ClusterServiceVersion, or with no namespace the ClusterExtension, behind a workload.
type OLMRecord struct {
	Namespace, Name string
}

// OLM returns the record that names the workload's package, if OLM installed it.
func (w Workload) OLM() (OLMRecord, bool) {
	switch {
	case w.Labels["olm.owner.kind"] == "ClusterServiceVersion":
		return OLMRecord{cmp.Or(w.Labels["olm.owner.namespace"], w.Namespace), w.Labels["olm.owner"]},
			w.Labels["olm.owner"] != ""
	case w.Labels["olm.operatorframework.io/owner-kind"] == "ClusterExtension":
		name := w.Labels["olm.operatorframework.io/owner-name"]
		return OLMRecord{Name: name}, name != ""
	default:
		return OLMRecord{}, false
	}
}

// Marked returns the GitOps tool or Helm release that the workload names, or the zero value. A GitOps
// tool comes first, since it would undo a change to the release that it drives.
func (w Workload) Marked() v1alpha1.ManagedBy {
	const values = "the chart's RBAC templates or values"
	chart := chartVersion.FindStringSubmatch(w.Labels["helm.sh/chart"])
	version := ""
	if chart != nil {
		version = strings.ReplaceAll(chart[1], "_", "+") // a label cannot hold a plus
	}
	if name := w.Labels["helm.toolkit.fluxcd.io/name"]; name != "" {
		return describe(v1alpha1.InstallerFlux, "Flux HelmRelease", w.Labels["helm.toolkit.fluxcd.io/namespace"],
			name, version, values+", in Git")
	}
	if name := w.Labels["kustomize.toolkit.fluxcd.io/name"]; name != "" {
		return describe(v1alpha1.InstallerFlux, "Flux Kustomization", w.Labels["kustomize.toolkit.fluxcd.io/namespace"],
			name, "", "the manifests that it applies from Git")
	}
	if namespace, name := w.argoApplication(); name != "" {
		return describe(v1alpha1.InstallerArgoCD, "Argo CD Application", namespace, name, version,
			"the Application's source in Git")
	}
	// The managed-by label alone may come from a chart that another tool rendered.
	return describe(v1alpha1.InstallerHelm, "Helm release", w.Annotations["meta.helm.sh/release-namespace"],
		w.Annotations["meta.helm.sh/release-name"], version, values)
}

var chartVersion = regexp.MustCompile(`-(v?\d+\.\d+\.\d+.*)$`)

// argoApplication believes a tracking ID only on the object that it names, as Argo CD does. The label
// app.kubernetes.io/instance proves nothing, since most charts set it.
func (w Workload) argoApplication() (namespace, name string) {
	self := fmt.Sprintf(":%s/%s:%s/%s", w.Group, w.Kind, w.Namespace, w.Name)
	name, tracked := strings.CutSuffix(w.Annotations["argocd.argoproj.io/tracking-id"], self)
	if !tracked {
		name = w.Labels["argocd.argoproj.io/instance"]
	}
	if namespace, name, qualified := strings.Cut(name, "_"); qualified {
		return namespace, name
	}
	return "", name
}

// propertiesPackage returns the package that OLM v0 noted on a ClusterServiceVersion, or "".
func propertiesPackage(annotations map[string]string) string {
	var noted struct {
		Properties []struct {
			Type  string
			Value struct{ PackageName string }
		}
	}
	// The values of other types have other shapes, which Unmarshal reports and skips.
	_ = json.Unmarshal([]byte(annotations["operatorframework.io/properties"]), &noted)
	for _, property := range noted.Properties {
		if property.Type == "olm.package" {
			return property.Value.PackageName
		}
	}
	return ""
}

// Package describes an operator that OLM installed.
func Package(namespace, name, version string) v1alpha1.ManagedBy {
	return describe(v1alpha1.InstallerOLM, "OLM package", namespace, name, version,
		"the package's ClusterServiceVersion, in a new version from its authors")
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._+]{0,252}$`)

// describe drops whatever is not a plain name, since a mark can hold any text.
func describe(tool v1alpha1.Installer, what, namespace, name, version, where string) v1alpha1.ManagedBy {
	found := v1alpha1.ManagedBy{
		Tool: tool, Name: plainName.FindString(name), Namespace: plainName.FindString(namespace),
		Version: plainName.FindString(version),
	}
	if found.Name == "" {
		return v1alpha1.ManagedBy{}
	}
	found.LastingFix = fmt.Sprintf("The %s %s manages this operator, so an edit to its role would not last. The rule "+
		"belongs in %s.",
		what, strings.TrimSpace(found.Name+" "+found.Version), where)
	return found
}
