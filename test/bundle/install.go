// Package bundle installs the bundle for other tests, and checks it against the community catalog's rules.
package bundle

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/operator-framework/api/pkg/manifests"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/test/testenv"
)

// Install does as OLM v0 would, in a namespace that exists. It stores a Subscription and the bundle's
// objects, and makes accounts, ClusterRoles and the Deployment from the ClusterServiceVersion. The cluster
// must serve testenv.OpenShiftCRDs.
func Install(ctx context.Context, c client.Client, namespace, image string) (*manifests.Bundle, error) {
	bundle, err := manifests.GetBundleFromDir(filepath.Join(testenv.Root(), "bundle"))
	if err != nil {
		return nil, err
	}
	objects := []client.Object{&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "operators.coreos.com/v1alpha1", "kind": "Subscription",
		"metadata": map[string]any{"namespace": namespace, "name": "from-the-catalog"},
		"spec": map[string]any{
			"name": bundle.Package, "source": "community-operators", "sourceNamespace": "openshift-marketplace",
		},
	}}}
	for _, object := range bundle.Objects {
		object.SetNamespace(namespace)
		objects = append(objects, object)
	}
	for _, owned := range bundle.CSV.Spec.CustomResourceDefinitions.Owned {
		objects = append(objects, &rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: owned.Name + "-" + owned.Version + "-edit"},
			Rules:      testenv.Rules(testenv.Write, owned.Name),
		})
	}
	strategy := bundle.CSV.Spec.InstallStrategy.StrategySpec
	for _, permission := range slices.Concat(strategy.ClusterPermissions, strategy.Permissions) {
		account := access.Account{Namespace: namespace, Name: permission.ServiceAccountName}
		objects = append(objects, testenv.ServiceAccount(account))
		objects = append(objects, testenv.RBAC(account, bundle.CSV.Name+"-"+account.Name, "", permission.Rules...)...)
	}
	for _, deployment := range strategy.DeploymentSpecs {
		deployment.Spec.Template.Annotations = bundle.CSV.Annotations
		deployment.Spec.Template.Spec.Containers[0].Image = image
		objects = append(objects, &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, Name: deployment.Name, Labels: map[string]string{"olm.owner": bundle.CSV.Name},
			},
			Spec: deployment.Spec,
		})
	}
	return bundle, testenv.Create(ctx, c, objects...)
}
