package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/yaml"
)

// newCSV returns the ClusterServiceVersion without its install strategy.
func newCSV(r release) (*olm.ClusterServiceVersion, error) {
	base, baseErr := os.ReadFile(filepath.Join(source, "clusterserviceversion.yaml"))
	examplesText, examplesErr := os.ReadFile(filepath.Join(source, "examples.yaml"))
	icon, iconErr := os.ReadFile(filepath.Join(source, "icon.svg"))
	csv, examples := &olm.ClusterServiceVersion{}, []json.RawMessage{}
	if err := errors.Join(baseErr, examplesErr, iconErr, yaml.UnmarshalStrict(base, csv),
		yaml.Unmarshal(examplesText, &examples)); err != nil {
		return nil, err
	}
	allExamples, err := json.MarshalIndent(examples, "", "  ")
	if err != nil {
		return nil, err
	}
	csv.Name = packageName + ".v" + r.version.String()
	maps.Copy(csv.Annotations, map[string]string{
		"alm-examples": string(allExamples),
		"operatorframework.io/initialization-resource": string(examples[0]),
		"containerImage": r.image,
		"createdAt":      r.createdAt,
		"repository":     r.repository,
		"support":        r.maintainer.Name,
		// Mirroring tools need a digest.
		"features.operators.openshift.io/disconnected": strconv.FormatBool(strings.Contains(r.image, "@sha256:")),
	})
	spec := &csv.Spec
	spec.Version.Version = r.version
	spec.Icon = []olm.Icon{{MediaType: "image/svg+xml", Data: base64.StdEncoding.EncodeToString(icon)}}
	spec.Maintainers = []olm.Maintainer{{Name: r.maintainer.Name, Email: r.maintainer.Address}}
	spec.Provider = olm.AppLink{Name: r.maintainer.Name, URL: r.repository}
	spec.Links = []olm.AppLink{{Name: "Source and documentation", URL: r.repository}}
	spec.RelatedImages = []olm.RelatedImage{{Name: "manager", Image: r.image}}
	return csv, nil
}

// fillInstallStrategy moves the Deployment, the accounts and their cluster-wide rights into the install strategy,
// and returns the other objects. Roles stay manifests: OLM would promote them to ClusterRoles. So do
// the ClusterRoles that are for an admin to bind.
func fillInstallStrategy(
	csv *olm.ClusterServiceVersion, objects []*resource.Resource, image string,
) (rest []*resource.Resource, err error) {
	install := &csv.Spec.InstallStrategy.StrategySpec
	csv.Spec.InstallStrategy.StrategyName = olm.InstallStrategyNameDeployment
	rules := map[string][]rbacv1.PolicyRule{}
	var bindings []rbacv1.ClusterRoleBinding
	for _, object := range objects {
		switch object.GetKind() {
		case "ServiceAccount": // OLM creates each one that has permissions
		case "ClusterRole":
			rules[object.GetName()] = decode[rbacv1.ClusterRole](object, &err).Rules
			rest = append(rest, object)
		case "ClusterRoleBinding":
			bindings = append(bindings, decode[rbacv1.ClusterRoleBinding](object, &err))
		case "Deployment":
			deployment := decode[appsv1.Deployment](object, &err)
			for i := range deployment.Spec.Template.Spec.Containers {
				deployment.Spec.Template.Spec.Containers[i].Image = image
			}
			install.DeploymentSpecs = append(install.DeploymentSpecs,
				olm.StrategyDeploymentSpec{Name: deployment.Name, Label: deployment.Labels, Spec: deployment.Spec})
		default:
			rest = append(rest, object)
		}
	}
	for _, binding := range bindings {
		if rules[binding.RoleRef.Name] == nil {
			return nil, fmt.Errorf("the ClusterRoleBinding %s is to a role that %s does not hold", binding.Name, source)
		}
		rest = slices.DeleteFunc(rest, func(object *resource.Resource) bool {
			return object.GetKind() == "ClusterRole" && object.GetName() == binding.RoleRef.Name
		})
		for _, subject := range binding.Subjects {
			install.ClusterPermissions = append(install.ClusterPermissions,
				olm.StrategyDeploymentPermissions{ServiceAccountName: subject.Name, Rules: rules[binding.RoleRef.Name]})
		}
	}
	return rest, err
}

// decode adds any error to *failure.
func decode[T rbacv1.ClusterRole | rbacv1.ClusterRoleBinding | appsv1.Deployment](
	object *resource.Resource, failure *error,
) (typed T) {
	text, err := object.AsYAML()
	if err := errors.Join(err, yaml.UnmarshalStrict(text, &typed)); err != nil {
		*failure = errors.Join(*failure, fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err))
	}
	return typed
}

// marshalCSV leaves out the empty status, which the type always writes.
func marshalCSV(csv *olm.ClusterServiceVersion) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(csv)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	return yaml.Marshal(fields)
}
