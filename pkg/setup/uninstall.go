package setup

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Removal is a plan to uninstall.
type Removal struct {
	// Steps are in the order in which they are taken.
	Steps []Step
	// Grants is the number of grants that are withdrawn, or kept.
	Grants int
	// Shared are the namespaces that hold some of ownerfix, and stay because they are not its own.
	Shared []string

	namespaces []string
	keepGrants bool
}

// PlanRemoval finds all of ownerfix that the cluster holds, even if the controller is gone. It changes
// nothing. namespace names one more place to look, or is empty.
func (c Cluster) PlanRemoval(ctx context.Context, namespace string, keepGrants bool) (Removal, error) {
	namespaces, err := c.installNamespaces(ctx)
	if err != nil {
		return Removal{}, err
	}
	if namespace != "" {
		namespaces = append(namespaces, namespace)
	}
	slices.Sort(namespaces)
	return c.planRemoval(ctx, slices.Compact(namespaces), keepGrants)
}

func (c Cluster) planRemoval(ctx context.Context, namespaces []string, keepGrants bool) (Removal, error) {
	removal := Removal{namespaces: namespaces, keepGrants: keepGrants}
	shipped, shippedErr := c.findShipped(ctx, namespaces)
	olm, olmErr := c.findOLMRecords(ctx, namespaces)
	rbac, rbacErr := c.listRBAC(ctx)
	if err := errors.Join(shippedErr, olmErr, rbacErr); err != nil {
		return removal, err
	}
	grants := rbac.grants()
	removal.Grants = len(grants)
	if keepGrants {
		for _, g := range grants {
			removal.Steps = append(removal.Steps, g.keep()...)
		}
	}
	unwanted := slices.Concat(olm, shipped, rbac.ofOwnerfix(namespaces))
	for _, name := range namespaces {
		isInside := func(object *unstructured.Unstructured) bool { return object.GetNamespace() == name }
		switch namespace, err := c.stored(ctx, named("v1", "Namespace", "", name)); {
		case err != nil:
			return removal, err
		case namespace != nil && isDedicated(namespace):
			unwanted = append(unwanted, namespace)
		case slices.ContainsFunc(unwanted, isInside):
			removal.Shared = append(removal.Shared, name)
		}
	}
	slices.SortStableFunc(unwanted, func(a, b *unstructured.Unstructured) int { return removalRank(a) - removalRank(b) })
	seen := map[string]bool{}
	for _, object := range unwanted {
		if name := describe(object); !seen[name] && object.GetDeletionTimestamp() == nil {
			seen[name] = true
			removal.Steps = append(removal.Steps, Step{remove, object})
		}
	}
	return removal, nil
}

// runningKinds are the kinds that run ownerfix or would bring it back. The webhook is first, so that no write
// waits for a witness that is gone.
var runningKinds = []string{
	"MutatingWebhookConfiguration", "ClusterExtension", "Subscription", "ClusterServiceVersion",
	"Deployment", "CronJob", "Job",
}

// removalOrder keeps each fence until the permission that it confines is gone. Roles come late, since a
// second run finds the namespace by one. "" stands for every other kind.
var removalOrder = slices.Concat(runningKinds, []string{
	"ClusterRoleBinding", "RoleBinding", "CustomResourceDefinition", "", "ClusterRole", "Role",
	"ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy", "Operator", "Namespace",
})

func removalRank(object *unstructured.Unstructured) int {
	if rank := slices.Index(removalOrder, object.GetKind()); rank >= 0 {
		return rank
	}
	return slices.Index(removalOrder, "")
}

// Remove carries out the plan. Once the controller has stopped it plans again, to catch the grants that
// were made in the meantime.
func (c Cluster) Remove(ctx context.Context, removal Removal) error {
	// First the grants are copied, if they are to be kept, and the controller is stopped.
	first := slices.DeleteFunc(slices.Clone(removal.Steps), func(step Step) bool {
		return step.action == remove && !slices.Contains(runningKinds, step.object.GetKind())
	})
	if err := c.execute(ctx, first...); err != nil {
		return err
	}
	for _, namespace := range removal.namespaces {
		c.await(ctx, "the controller's pods to end", 2*time.Minute, func(ctx context.Context) (bool, error) {
			var pods corev1.PodList
			err := c.Client.List(ctx, &pods, client.InNamespace(namespace), controllerPods)
			return len(pods.Items) == 0, err
		})
	}
	// OLM v1 needs its installer account's rights until it has finished deleting the ClusterExtension.
	c.awaitGone(ctx, first, "ClusterExtension")
	rest, err := c.planRemoval(ctx, removal.namespaces, removal.keepGrants)
	if err != nil {
		return err
	}
	if err := c.execute(ctx, rest.Steps...); err != nil {
		return err
	}
	// A new install would fail while these are still being deleted.
	c.awaitGone(ctx, rest.Steps, "CustomResourceDefinition", "Namespace")
	return nil
}

func (c Cluster) awaitGone(ctx context.Context, steps []Step, kinds ...string) {
	for _, step := range steps {
		if slices.Contains(kinds, step.object.GetKind()) {
			c.await(ctx, describe(step.object)+" to be deleted", 30*time.Second, func(ctx context.Context) (bool, error) {
				stored, err := c.stored(ctx, step.object)
				return stored == nil, err
			})
		}
	}
}
