package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/test/testenv"
)

const sentence = " is forbidden: cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't " +
	"set finalizers on"

func awaitCount(t *testing.T, op *testenv.Operator, count int) {
	t.Helper()
	testenv.Eventually(t, func(c *assert.CollectT) {
		denials := op.Denials(c)
		require.Len(c, denials, 1)
		assert.EqualValues(c, count, denials[0].Spec.Count)
	})
}

func TestEventsOfBothAPIsAndTheirRepeats(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose, testenv.Rules(testenv.Edit, "events")...)
	refusal := op.Refusal(testenv.Owned(testenv.ConfigMap(op.Namespace, "settings"), op.Owner("Widget", "checkout")))
	regarding := corev1.ObjectReference{
		APIVersion: "example.com/v1", Kind: "Widget", Namespace: op.Namespace, Name: "checkout",
	}

	old := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: op.Namespace, Name: "old"}, InvolvedObject: regarding,
		Message: refusal, Count: 1, LastTimestamp: metav1.Now(),
	}
	require.NoError(t, env.Client.Create(t.Context(), old))
	assert.Equal(t, widgets, op.AwaitRemediation(v1alpha1.StateProposed).Spec.Permission.Target())
	old.Count, old.LastTimestamp = 2, metav1.Now()
	require.NoError(t, env.Client.Update(t.Context(), old))
	awaitCount(t, op, 2)

	modern := &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: op.Namespace, Name: "modern"}, Regarding: regarding,
		Note: refusal, EventTime: metav1.NowMicro(),
		ReportingController: "example.com/widgets", ReportingInstance: "one", Action: "Sync",
		Reason: "Failed", Type: corev1.EventTypeNormal,
	}
	require.NoError(t, env.Client.Create(t.Context(), modern))
	patch(t, modern, `{"series":{"count":2,"lastObservedTime":%q}}`, time.Now().UTC().Format(metav1.RFC3339Micro))
	awaitCount(t, op, 4)
}

func TestAClaimTemplateGivesTheExactOwner(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModeApply)
	controller := access.Account{Namespace: "kube-system", Name: "statefulset-controller"}
	labels := map[string]string{"app": "db"}
	claim := testenv.Owned(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}},
		op.Owner("Gizmo", "unrelated"))
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: op.Namespace, Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Selector:             &metav1.LabelSelector{MatchLabels: labels},
			Template:             corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: op.Pod.Spec},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*claim},
		}}
	require.NoError(t, testenv.Create(t.Context(), env.Client, testenv.ServiceAccount(controller), set, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: op.Namespace, Name: "claim"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: op.Namespace, Name: "db",
		},
		Source:  corev1.EventSource{Component: "statefulset-controller"},
		Message: `create Claim data-db-0 for Pod db-0 in StatefulSet db failed error: persistentvolumeclaims "data-db-0"` + sentence,
	}))
	op.Account = controller
	remediation := op.AwaitRemediation(v1alpha1.StateProposed)
	assert.Equal(t, "gizmos/finalizers", remediation.Spec.Permission.Resource)
	assert.Equal(t, v1alpha1.Exact, remediation.Status.Confidence)
}

func TestEveryContainersLogIsRead(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	pod := testenv.Pod(op.Account, "many")
	pod.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "example"}}
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "sidecar", Image: "example"},
		corev1.Container{Name: "crashing", Image: "example"})
	require.NoError(t, env.Client.Create(t.Context(), pod))
	logOf := func(container string) *testenv.Log { return env.Kubelet.Log(pod.Namespace, pod.Name, container) }
	logOf("main").PrintAt(time.Now().Add(-25*time.Hour), `configmaps "expired"`+sentence)
	for _, container := range []string{"init", "main", "sidecar", "crashing"} {
		logOf(container).PrintAt(time.Now().Add(-time.Hour), fmt.Sprintf("configmaps %q%s", container, sentence))
	}
	logOf("main").Restart()

	running, ended := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{},
	}
	pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "init", State: ended}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{Name: "main", State: running, LastTerminationState: ended, RestartCount: 1},
		{Name: "sidecar", State: running},
		{
			Name: "crashing", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}},
			LastTerminationState: ended,
		},
	}
	require.NoError(t, env.Client.Status().Update(t.Context(), pod))

	awaitCount(t, op, 4)
	var children []string
	for _, child := range op.Denials(t)[0].Spec.Children {
		children = append(children, child.Name)
	}
	assert.ElementsMatch(t, []string{"init", "main", "sidecar", "crashing"}, children)
}

func TestAnOverlongLineIsCountedAndTheStreamGoesOn(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModePropose)
	line := func(child string, length int) string {
		refusal := fmt.Sprintf(" configmaps %q%s", child, sentence)
		return strings.Repeat("x", length-len(refusal)) + refusal
	}
	op.Log.Print(line("skipped", 2*denial.MaxLineBytes), line("longest", denial.MaxLineBytes))
	awaitCount(t, op, 1)
	assert.Equal(t, "longest", op.Denials(t)[0].Spec.Children[0].Name)
	assert.Positive(t, metric(t, "ownerfix_dropped_total", `limit="line_length"`))
}

func TestOnlyAccountsThatCouldBeRefusedAreFollowed(t *testing.T) {
	t.Parallel()
	op := env.NewOperator(t, testenv.Rules(testenv.Read, "widgets.example.com", "configmaps")...)
	awaitQuiet(t)
	assert.Zero(t, op.Log.Followers())

	setRules(t, op, usualRules)
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, op.Log.Followers()) })
	require.NoError(t, env.Client.Delete(t.Context(), op.Pod, client.GracePeriodSeconds(0)))
	testenv.Eventually(t, func(c *assert.CollectT) { assert.Zero(c, op.Log.Followers()) })
}

func TestAnEchoIsNoDenial(t *testing.T) {
	t.Parallel()
	op := newOperator(t, v1alpha1.ModeApply)
	op.Log.Print(`secrets "not-mine"`+sentence, `namespace=default configmaps "not-here"`+sentence)
	refuseOnce(op)
	assert.Len(t, op.AwaitDenial(v1alpha1.DenialAttributed).Spec.Children, 1)
	assert.Positive(t, metric(t, "ownerfix_discarded_total", `reason="echo"`))
}
