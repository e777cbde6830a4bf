package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// Builder gathers objects, in any order. Of most it keeps only the name and owners.
type Builder struct {
	// Namespace is for the manifests that name none. Empty, it is the one that their bindings agree on.
	Namespace string

	// CheckUnboundRoles makes up an account for each role that nothing binds, so that the role can be checked.
	CheckUnboundRoles bool
	// OnePartOfMany is true when other builders hold more of what is being checked. Roles for people are then
	// never checked.
	OnePartOfMany bool

	// types holds the keys of objects, in the order of their arrival.
	types           []schema.GroupVersionKind
	objects         map[schema.GroupVersionKind][]object
	count           int
	listed          map[listedKind]bool
	roles           []*role
	bindings        []*rbacv1.RoleBinding
	sets            []*appsv1.StatefulSet
	pods            []Pod
	workloads       []access.Account
	serviceVersions []placedVersion
	namespaces      []string
	kindSources
	records
}

// podSpecPaths says where each kind of workload keeps its pod's spec.
var podSpecPaths = map[string][]string{
	"Deployment.apps":                    {"spec", "template", "spec"},
	"StatefulSet.apps":                   {"spec", "template", "spec"},
	"DaemonSet.apps":                     {"spec", "template", "spec"},
	"Job.batch":                          {"spec", "template", "spec"},
	"CronJob.batch":                      {"spec", "jobTemplate", "spec", "template", "spec"},
	"DeploymentConfig.apps.openshift.io": {"spec", "template", "spec"},
}

// Add takes an object of any kind.
func (b *Builder) Add(u *unstructured.Unstructured) error { return b.AddAt(u, Place{}) }

// AddAt takes an object, and remembers where it is written if it holds rules.
func (b *Builder) AddAt(u *unstructured.Unstructured, place Place) error {
	gvk := u.GroupVersionKind()
	if b.objects == nil {
		b.objects = map[schema.GroupVersionKind][]object{}
	}
	if b.objects[gvk] == nil {
		b.types = append(b.types, gvk)
	}
	b.objects[gvk] = append(b.objects[gvk], object{unique.Make(u.GetNamespace()), u.GetName(), u.GetOwnerReferences()})
	// A manifest may leave its namespace out, but a stored object does not.
	if u.GetUID() != "" && u.GetNamespace() == "" && !slices.Contains(b.clusterScoped, gvk) {
		b.clusterScoped = append(b.clusterScoped, gvk)
	}
	b.count++
	return b.addDetails(u, place)
}

// addDetails keeps what is needed of the few kinds that tell more than their names.
func (b *Builder) addDetails(u *unstructured.Unstructured, place Place) error {
	gvk := u.GroupVersionKind()
	name := gvk.GroupKind().String()
	if path, isWorkload := podSpecPaths[name]; isWorkload {
		b.workloads = append(b.workloads, accountOf(u, path...))
	}
	var err error
	switch name {
	case "Namespace", "Project.project.openshift.io":
		b.AddNamespace(u.GetName())
	case "Pod":
		err = convert(u, func(state *podState) { b.addPod(u.GetName(), accountOf(u, "spec"), state) })
	case "Role." + rbacv1.GroupName, "ClusterRole." + rbacv1.GroupName:
		err = convert(u, func(from *rbacv1.ClusterRole) {
			trim(&from.ObjectMeta)
			b.roles = append(b.roles, &role{ClusterRole: *from, place: place})
		})
	case "RoleBinding." + rbacv1.GroupName, "ClusterRoleBinding." + rbacv1.GroupName:
		err = convert(u, func(binding *rbacv1.RoleBinding) {
			trim(&binding.ObjectMeta)
			b.bindings = append(b.bindings, binding)
		})
	case "StatefulSet.apps":
		err = convert(u, b.addStatefulSet)
	case "CustomResourceDefinition.apiextensions.k8s.io":
		err = convert(u, b.addDefinition)
	case "ClusterServiceVersion.operators.coreos.com":
		err = convert(u, func(version *serviceVersion) { b.addServiceVersion(version, place) })
	case "Remediation." + v1alpha1.GroupVersion.Group:
		err = convert(u, func(r *v1alpha1.Remediation) {
			// One without a UID is the plugin's own output, or was never applied.
			if trim(&r.ObjectMeta); r.UID != "" {
				b.remediations = append(b.remediations, *r)
			}
		})
	case "Denial." + v1alpha1.GroupVersion.Group:
		err = convert(u, func(d *v1alpha1.Denial) {
			trim(&d.ObjectMeta)
			b.denials = append(b.denials, *d)
		})
	}
	if err != nil {
		return fmt.Errorf("%s %q is malformed: %w", gvk.Kind, u.GetName(), err)
	}
	return nil
}

// trim drops the bulk of an object's metadata. Of its managed fields only the latest time is needed.
func trim(meta *metav1.ObjectMeta) {
	if meta.ManagedFields != nil {
		meta.ManagedFields = []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: access.LastChange(meta)}}}
	}
	meta.Annotations = nil
}

// Len returns the number of objects added.
func (b *Builder) Len() int { return b.count }

// AddNamespace notes that a namespace exists.
func (b *Builder) AddNamespace(name string) { b.namespaces = append(b.namespaces, name) }

// podState is the part of a pod that says where it runs, and which logs it has.
type podState struct {
	Spec struct {
		Node string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		Phase          corev1.PodPhase `json:"phase"`
		InitContainers []Container     `json:"initContainerStatuses"`
		Containers     []Container     `json:"containerStatuses"`
	} `json:"status"`
}

func (b *Builder) addPod(name string, account access.Account, state *podState) {
	status := state.Status
	containers := slices.Concat(status.InitContainers, status.Containers)
	b.pods = append(b.pods, Pod{Name: name, Node: state.Spec.Node, Account: account, Containers: containers})
	if status.Phase != corev1.PodSucceeded && status.Phase != corev1.PodFailed {
		b.workloads = append(b.workloads, account)
	}
}

// claimTemplates is the part of a StatefulSet that attribution reads.
type claimTemplates struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Templates []metav1.PartialObjectMetadata `json:"volumeClaimTemplates"`
	} `json:"spec"`
}

func (b *Builder) addStatefulSet(from *claimTemplates) {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: from.Metadata.Namespace, Name: from.Metadata.Name}}
	for _, template := range from.Spec.Templates {
		claim := corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta}
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, claim)
		for _, ref := range template.OwnerReferences {
			b.AddKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
		}
	}
	b.sets = append(b.sets, set)
}

func convert[T any](u *unstructured.Unstructured, use func(*T)) error {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed); err != nil {
		return err
	}
	use(typed)
	return nil
}

func accountOf(u *unstructured.Unstructured, podSpec ...string) access.Account {
	field := func(name string) string {
		value, _, _ := unstructured.NestedString(u.Object, append(slices.Clip(podSpec), name)...)
		return value
	}
	return access.Account{
		Namespace: u.GetNamespace(), Name: cmp.Or(field("serviceAccountName"), field("serviceAccount"), "default"),
	}
}

// Build returns the snapshot of a set of files. The builder must not be used again.
func (b *Builder) Build() *Snapshot {
	s := b.build()
	s.catalog, s.guessed = b.catalog()
	s.Store = b.store(s)
	return s
}

func (b *Builder) build() *Snapshot {
	b.Namespace = cmp.Or(b.Namespace, b.agreedNamespace(), metav1.NamespaceDefault)
	for _, version := range b.serviceVersions {
		b.install(version)
	}
	s := &Snapshot{namespaces: map[string]bool{}, records: b.records}
	if b.CheckUnboundRoles {
		s.unboundRoles = b.makeUpAccounts()
	}
	s.rbac, s.bound = b.resolveRBAC()
	s.index = newIndex(s.rbac)
	for _, pod := range b.pods {
		if pod.Account.Namespace = cmp.Or(pod.Account.Namespace, b.Namespace); access.ValidAccount(pod.Account) {
			s.pods = append(s.pods, pod)
		}
	}
	for _, account := range b.workloads {
		if account.Namespace = cmp.Or(account.Namespace, b.Namespace); access.ValidAccount(account) {
			s.running = append(s.running, account)
		}
	}
	s.running = sorted(s.running)
	for _, account := range s.Accounts() {
		s.noteNamespace(account.Namespace)
	}
	for _, object := range s.rbac {
		s.noteNamespace(object.GetNamespace())
	}
	for _, name := range b.namespaces {
		s.noteNamespace(name)
	}
	return s
}

func (s *Snapshot) noteNamespace(name string) {
	if !s.namespaces[name] && isLabel(name) {
		s.namespaces[name] = true
	}
}

func isLabel(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }
