package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	etcd "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const (
	projects = 1000
	// rbacPerProject counts the bindings that OpenShift and its Pipelines give a project, and an admin's.
	rbacPerProject = 5
	// etcdBatch keeps a transaction within etcd's limits on operations and bytes.
	etcdBatch = 100
)

//go:embed pod.yaml
var podManifest []byte

func project(n int) string { return fmt.Sprintf("team-%04d", n) }

// seeder fills a cluster with projects. One object of each kind goes through the API server, to gain its
// defaults and managed fields. Its copies go straight into etcd, which takes seconds instead of minutes.
type seeder struct {
	*rig
	namespace *corev1.Namespace
	account   *corev1.ServiceAccount
	role      *rbacv1.Role
	binding   *rbacv1.RoleBinding
	pod       *corev1.Pod
	event     *corev1.Event
}

// putFunc stores a copy of the object under the name.
type putFunc func(resource, name string, object client.Object)

// addProjects makes the projects, each with OpenShift's accounts and bindings, and no pod.
func (r *rig) addProjects(ctx context.Context) (*seeder, error) {
	s, err := r.newSeeder(ctx)
	if err := errors.Join(err, r.addOpenShiftRoles(ctx)); err != nil {
		return nil, err
	}
	return s, s.inEachProject(ctx, func(namespace string, put putFunc) {
		s.namespace.Labels[corev1.LabelMetadataName] = namespace
		put("namespaces", namespace, s.namespace)
		for _, name := range []string{"default", "builder", "deployer", "pipeline"} {
			put("serviceaccounts", name, s.account)
		}
		account := func(name string) rbacv1.Subject {
			return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}
		}
		for role, subject := range map[string]rbacv1.Subject{
			"system:image-puller": {
				APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + namespace,
			},
			"system:image-builder": account("builder"),
			"system:deployer":      account("deployer"),
			"edit":                 account("pipeline"),
			"admin":                {APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: "admin-of-" + namespace},
		} {
			s.binding.RoleRef.Kind, s.binding.RoleRef.Name, s.binding.Subjects[0] = "ClusterRole", role, subject
			put("rolebindings", role, s.binding)
		}
	})
}

func (r *rig) newSeeder(ctx context.Context) (*seeder, error) {
	model := access.Account{Namespace: "model", Name: "default"}
	rules := testenv.Rules(testenv.Read, "configmaps", "secrets", "pods", "deployments.apps")
	rbac := testenv.RBAC(model, "model", model.Namespace, rules...)
	s := &seeder{
		rig: r, namespace: testenv.Namespace(model.Namespace), account: testenv.ServiceAccount(model),
		role: rbac[0].(*rbacv1.Role), binding: rbac[1].(*rbacv1.RoleBinding), event: routineEvent(model.Namespace),
	}
	s.namespace.Labels = map[string]string{
		"pod-security.kubernetes.io/audit": "restricted", "pod-security.kubernetes.io/audit-version": "latest",
		"pod-security.kubernetes.io/warn": "restricted", "pod-security.kubernetes.io/warn-version": "latest",
	}
	s.namespace.Annotations = map[string]string{
		"openshift.io/sa.scc.mcs": "s0:c26,c15", "openshift.io/sa.scc.uid-range": "1000680000/10000",
		"openshift.io/sa.scc.supplemental-groups": "1000680000/10000", "openshift.io/requester": "admin",
	}
	if err := yaml.Unmarshal(podManifest, &s.pod); err != nil {
		return nil, err
	}
	s.pod.Namespace, s.pod.Spec.ServiceAccountName = model.Namespace, model.Name
	status := s.pod.Status
	if err := testenv.Create(ctx, r.Client, s.namespace, s.account, s.role, s.binding, s.event, s.pod); err != nil {
		return nil, err
	}
	s.pod.Status = status
	return s, r.Client.Status().Update(ctx, s.pod, client.FieldOwner("kubelet"))
}

// addOpenShiftRoles also fills "edit" and "admin", which is otherwise the controller manager's job.
func (r *rig) addOpenShiftRoles(ctx context.Context) error {
	var roles rbacv1.ClusterRoleList
	if err := r.Client.List(ctx, &roles); err != nil {
		return err
	}
	rules := testenv.Rules(testenv.Write, "widgets.example.com")
	for _, role := range roles.Items {
		if role.Name == "system:aggregate-to-edit" || role.Name == "system:aggregate-to-view" {
			rules = slices.Concat(role.Rules, rules)
		}
	}
	var errs []error
	for _, role := range roles.Items {
		if role.Name == "edit" || role.Name == "admin" {
			role.Rules = rules
			errs = append(errs, r.Client.Update(ctx, &role))
		}
	}
	for name, rules := range map[string][]rbacv1.PolicyRule{
		"system:image-puller":  testenv.Rules([]string{"get"}, "imagestreams/layers.image.openshift.io"),
		"system:image-builder": testenv.Rules([]string{"create"}, "imagestreams.image.openshift.io"),
		"system:deployer":      testenv.Rules(testenv.Edit, "pods", "replicationcontrollers"),
	} {
		role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}
		errs = append(errs, r.Client.Create(ctx, role))
	}
	return errors.Join(errs...)
}

// podKiB returns the size of a seeded pod as JSON.
func (s *seeder) podKiB() float64 {
	text, _ := json.Marshal(s.pod) // it came from the API server as JSON
	return float64(len(text)) / 1024
}

// addPods gives each project the copies of pod that are numbered from first up to end.
func (s *seeder) addPods(ctx context.Context, pod *corev1.Pod, first, end int) error {
	return s.inEachProject(ctx, func(_ string, put putFunc) {
		for i := first; i < end; i++ {
			put("pods", podName(pod, i), pod)
		}
	})
}

func podName(model *corev1.Pod, i int) string { return fmt.Sprintf("%s%05d", model.GenerateName, i) }

func (s *seeder) addEvents(ctx context.Context, perProject int) error {
	return s.inEachProject(ctx, func(namespace string, put putFunc) {
		s.event.InvolvedObject.Namespace = namespace
		for i := range perProject {
			put("events", fmt.Sprintf("storefront.%016x", i), s.event)
		}
	})
}

// addRBAC gives each project that many more objects: Roles and their bindings, alternately.
func (s *seeder) addRBAC(ctx context.Context, perProject int) error {
	return s.inEachProject(ctx, func(namespace string, put putFunc) {
		s.binding.Subjects[0] = rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: "default"}
		for i := range perProject {
			name := fmt.Sprint("storefront-reader-", i/2)
			if s.binding.RoleRef.Kind, s.binding.RoleRef.Name = "Role", name; i%2 == 0 {
				put("roles", name, s.role)
			} else {
				put("rolebindings", name, s.binding)
			}
		}
	})
}

// inEachProject stores what fill puts, and waits until the API server's cache holds the last of it.
func (s *seeder) inEachProject(ctx context.Context, fill func(namespace string, put putFunc)) error {
	store, err := etcd.New(etcd.Config{Endpoints: []string{s.ControlPlane.Etcd.URL.String()}})
	if err != nil {
		return err
	}
	defer store.Close()
	scheme := s.Client.Scheme()
	var last client.Object
	for n := range projects {
		var puts []etcd.Op
		fill(project(n), func(resource, name string, object client.Object) {
			if object.SetName(name); resource != "namespaces" {
				object.SetNamespace(project(n))
			}
			object.SetUID(uuid.NewUUID())
			object.SetResourceVersion("")
			kind, kindErr := apiutil.GVKForObject(object, scheme)
			object.GetObjectKind().SetGroupVersionKind(kind)
			encoded, encodeErr := runtime.Encode(protobuf.NewSerializer(scheme, scheme), object)
			puts = append(puts, etcd.OpPut(path.Join("/registry", resource, object.GetNamespace(), name), string(encoded)))
			last, err = object, errors.Join(err, kindErr, encodeErr)
		})
		for batch := range slices.Chunk(puts, etcdBatch) {
			_, commitErr := store.Txn(ctx).Then(batch...).Commit()
			if err := errors.Join(err, commitErr); err != nil {
				return err
			}
		}
	}
	fromCache := &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: "0"}}
	return awaitLong(ctx, "the seeded objects to be served", func(ctx context.Context) error {
		return s.Client.Get(ctx, client.ObjectKeyFromObject(last), last.DeepCopyObject().(client.Object), fromCache)
	})
}

func routineEvent(namespace string) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "model"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "v1", Kind: "Pod", Namespace: namespace, Name: "storefront-7c9f8d6b54-00000", UID: uuid.NewUUID(),
		},
		Source: corev1.EventSource{Component: "kubelet", Host: testenv.Node},
		Type:   corev1.EventTypeWarning, Reason: "Unhealthy", Count: 3,
		FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
		Message: `Readiness probe failed: Get "http://10.128.2.14:8080/healthz": context deadline exceeded`,
	}
}
