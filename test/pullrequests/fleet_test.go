package pullrequests

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/gitops/forge"
	"github.com/ownerfix/ownerfix/test/forges"
)

const (
	roleHead  = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata:\n  name: manager\n  namespace: shop\n"
	roleRules = `rules:
- apiGroups: [example.com]
  resources: [widgets]
  verbs: [get, update]
`
	finalizersRule = "- apiGroups: [example.com]\n  resources: [widgets/finalizers]\n  verbs: [update]\n"
	roleBinding    = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: manager, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: manager}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
`
	overlay        = "resources:\n- ../base\n"
	patchedOverlay = overlay + "patches:\n- path: patch.yaml\n"
)

type files = map[string]string

// useFleet commits a base with the operator's Role, and an overlay for each of two clusters. The bench is prod.
func (b *bench) useFleet(changes files) {
	fleet := files{
		"base/kustomization.yaml": "resources:\n- rbac.yaml\n", "base/rbac.yaml": roleHead + roleRules + roleBinding,
		"prod/kustomization.yaml": overlay, "stage/kustomization.yaml": overlay,
	}
	maps.Copy(fleet, changes)
	b.Commit("main", fleet)
	b.spec.Path = "prod"
	b.ownRoles = map[types.NamespacedName][]string{{Namespace: "shop", Name: "manager"}: {"shop"}}
}

// otherCluster returns the bench of stage, which shares the repository.
func (b *bench) otherCluster(path string) *bench {
	stage := newBench(b.t, b.Repo)
	stage.spec.ClusterName, stage.spec.Path, stage.ownRoles = "stage", path, b.ownRoles
	return stage
}

func finalizers(resource, namespace string) string {
	return fmt.Sprintf("shop/operator may update %s/finalizers in %s", resource, namespace)
}

// permissions is the judge: plain kustomize builds a directory of main from disk, with none of ownerfix's code.
func (b *bench) permissions(dir string) (found []string) {
	b.t.Helper()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).
		Run(filesys.MakeFsOnDisk(), filepath.Join(b.Checkout("main"), dir))
	require.NoError(b.t, err)
	objects := make([]struct {
		metav1.ObjectMeta `json:"metadata"`
		Rules             []rbacv1.PolicyRule
		RoleRef           rbacv1.RoleRef
		Subjects          []rbacv1.Subject
	}, built.Size())
	rules := map[string][]rbacv1.PolicyRule{}
	for i, resource := range built.Resources() {
		require.NoError(b.t, yaml.Unmarshal([]byte(resource.MustYaml()), &objects[i]))
		for _, rule := range objects[i].Rules {
			key := objects[i].Namespace + "/" + objects[i].Name
			rules[key] = append(rules[key], validation.BreakdownRule(rule)...)
		}
	}
	for _, o := range objects {
		for _, s := range o.Subjects {
			for _, rule := range rules[o.Namespace+"/"+o.RoleRef.Name] {
				what := strings.Join(slices.Concat(rule.Verbs, rule.Resources, rule.ResourceNames), " ")
				found = append(found, fmt.Sprintf("%s/%s may %s in %s", s.Namespace, s.Name, what, o.Namespace))
			}
		}
	}
	return found
}

// mergeLast merges the newest pull request, and holds that each directory gains what is wanted and loses nothing.
func (b *bench) mergeLast(want map[string][]string) (body string) {
	b.t.Helper()
	before := map[string][]string{}
	for dir := range want {
		before[dir] = b.permissions(dir)
	}
	pulls := b.Pulls(b.t)
	require.NotEmpty(b.t, pulls)
	last := pulls[len(pulls)-1]
	require.Equal(b.t, forge.Open, last.State)
	b.Merge(last.Number)
	for dir, gained := range want {
		assert.ElementsMatch(b.t, slices.Concat(before[dir], gained), b.permissions(dir), dir)
	}
	return last.Body
}

func TestTheMergeGivesThePermissionAndNothingElse(t *testing.T) {
	t.Parallel()
	gained := []string{finalizers("widgets", "shop")}
	for name, test := range map[string]struct {
		files           files
		path, namespace string
		// prod and stage are what each gains.
		prod, stage []string
		says        string
	}{
		"the base serves both": {prod: gained, stage: gained, says: "The change also reaches `stage`"},
		"only the other cluster has a patch": {
			files: files{"stage/kustomization.yaml": patchedOverlay, "stage/patch.yaml": roleHead + roleRules},
			prod:  gained, says: "in `base/rbac.yaml`"},
		"the other cluster's patch has the rule": {
			files: files{"stage/kustomization.yaml": patchedOverlay, "stage/patch.yaml": roleHead + roleRules + finalizersRule},
			prod:  gained, says: "ownerfix built `prod`"},
		"the nearest copy only sets an annotation": {
			files: files{"prod/kustomization.yaml": patchedOverlay, "prod/patch.yaml": roleHead + "  annotations: {team: shop}\n"},
			prod:  gained, stage: gained, says: "in `base/rbac.yaml`"},
		"the overlay replaces the rules": {
			files: files{"prod/kustomization.yaml": patchedOverlay, "prod/patch.yaml": roleHead + roleRules},
			prod:  gained, says: "It reaches no other kustomization"},
		"path is a new folder": {
			path: "prod/new/folder", namespace: "east", prod: []string{finalizers("widgets", "east")}, says: "ownerfix built `prod`"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, newRepo(t))
			b.useFleet(test.files)
			b.spec.Path = cmp.Or(test.path, b.spec.Path)
			r := b.need("widgets", cmp.Or(test.namespace, "shop"))
			b.sync()
			assert.Contains(t, b.mergeLast(map[string][]string{"prod": test.prod, "stage": test.stage}), test.says)

			// The build alone must show that the repository holds it.
			r.Status.PullRequest = nil
			b.restart()
			b.wait(time.Hour)
			b.syncWithoutWrites()
			b.shows(r, v1alpha1.PullRequestMerged, "")
		})
	}
}

func TestANamespaceThatIsSetFromAboveTakesOnlyItsOwnRoles(t *testing.T) {
	t.Parallel()
	for name, changes := range map[string]files{
		"Component": {
			"prod/kustomization.yaml": overlay + "components: [../shop]\n", "shop/kustomization.yaml": "kind: Component\nnamespace: shop\n"},
		"Flux": {"clusters/apps.yaml": `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps},
  spec: {path: ./prod, targetNamespace: shop, sourceRef: {kind: GitRepository, name: fleet}}}`},
		"Argo CD": {"clusters/apps.yaml": `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: apps},
  spec: {source: {path: prod, kustomize: {namespace: shop}}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, newRepo(t))
			b.useFleet(changes)
			b.ownRoles = nil
			east := b.need("widgets", "east")
			b.fails(v1alpha1.ReasonProposalFailed, "into the namespace shop")
			assert.Zero(t, b.Writes())

			shop, _ := b.need("widgets", "shop"), b.need("widgets", "west")
			b.wait(period)
			b.sync()
			b.shows(shop, v1alpha1.PullRequestOpen, b.pulls(forge.Open)[0].URL)
			b.shows(east, v1alpha1.PullRequestPending, "")
			assert.Contains(t, east.Status.PullRequest.Message, "built without a namespace")
			b.mergeLast(map[string][]string{"prod": {finalizers("widgets", "shop")}, "stage": nil})
		})
	}
}

func TestAPullRequestThatTheBaseMakesHarmfulIsClosed(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	b.useFleet(nil)
	r := b.need("widgets", "east")
	b.sync()
	b.Commit("main", files{"prod/kustomization.yaml": "namespace: shop\n" + overlay})
	b.fails(v1alpha1.ReasonProposalFailed, "into the namespace shop")
	assert.Contains(t, b.pulls(forge.Closed)[0].Comments[0], "not good")
	b.shows(r, v1alpha1.PullRequestPending, "")
}

func TestClustersThatShareAPathKeepTheirNamespaces(t *testing.T) {
	t.Parallel()
	t.Run("two overlays include it", func(t *testing.T) {
		t.Parallel()
		prod := newBench(t, newRepo(t))
		prod.useFleet(nil)
		stage := prod.otherCluster("base")
		prod.spec.Path = "base"
		prod.need("widgets", "east")
		stage.need("widgets", "west")
		prod.fails(v1alpha1.ReasonProposalFailed, "base is shared with prod, which may lack the namespace east")

		prod.spec.Root, stage.spec.Root = "prod", "stage"
		prod.sync()
		prod.mergeLast(map[string][]string{"prod": {finalizers("widgets", "east")}, "stage": nil})
		stage.sync()
		stage.mergeLast(map[string][]string{"prod": nil, "stage": {finalizers("widgets", "west")}})

		prod.need("widgets", "north")
		prod.wait(time.Hour)
		prod.sync()
		prod.mergeLast(map[string][]string{"prod": {finalizers("widgets", "north")}, "stage": nil})
	})
	t.Run("both apply it", func(t *testing.T) {
		t.Parallel()
		prod := newBench(t, newRepo(t))
		prod.useFleet(nil)
		stage := prod.otherCluster("prod")
		stage.deleted = []string{"east"}
		prod.need("widgets", "east")
		stage.need("widgets", "west")
		stage.sync()
		prod.sync()
		prod.mergeLast(map[string][]string{"prod": {finalizers("widgets", "east")}})
		stage.fails(v1alpha1.ReasonProposalFailed, "shared with the cluster prod")
		stage.pulls(forge.Closed, forge.Merged)
	})
}

func TestARemoteBaseIsNeitherFetchedNorPatchedAround(t *testing.T) {
	t.Parallel()
	remote := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the base was fetched") }))
	defer remote.Close()
	b := newBench(t, newRepo(t))
	b.useFleet(files{"prod/kustomization.yaml": overlay + "- " + remote.URL + "/vendor/operator//config\n"})
	r := b.need("widgets", "shop")
	b.sync()
	pull := b.pulls(forge.Open)[0]
	assert.Contains(t, pull.Body, "**It was not built**")
	assert.NotContains(t, b.Diff(pull.Branch), "base/rbac.yaml")
	assert.Contains(t, b.Diff(pull.Branch), "+- operator-widgets-")

	b.Merge(pull.Number)
	r.Status.PullRequest = nil
	b.wait(time.Hour)
	b.syncWithoutWrites()
	b.shows(r, v1alpha1.PullRequestMerged, "")
}

func TestARoleInADeletedNamespaceIsProposedForRemoval(t *testing.T) {
	t.Parallel()
	onEachForge(t, forges.Options{}, func(t *testing.T, b *bench) {
		b.useFleet(nil)
		before := b.permissions("prod")
		b.need("widgets", "east")
		b.need("widgets", "west")
		b.sync()
		b.Merge(1)
		b.remediations = nil
		for range 3 {
			b.syncWithoutWrites()
		}

		b.deleted = []string{"east"}
		b.sync()
		assert.Contains(t, b.pulls(forge.Merged, forge.Open)[1].Body, "no longer has the namespace `east`")
		b.restart()
		b.syncWithoutWrites()

		t.Log("It is closed when the namespace returns, and opened again")
		b.deleted = nil
		b.wait(period)
		b.sync()
		b.pulls(forge.Merged, forge.Closed)
		b.deleted = []string{"east"}
		b.wait(time.Hour)
		b.sync()
		b.Merge(b.pulls(forge.Merged, forge.Closed, forge.Open)[2].Number)
		assert.ElementsMatch(t, append(before, finalizers("widgets", "west")), b.permissions("prod"))

		t.Log("The last one leaves a file that still builds")
		b.deleted = []string{"east", "west"}
		b.sync()
		b.Merge(b.pulls(forge.Merged, forge.Closed, forge.Merged, forge.Open)[3].Number)
		assert.ElementsMatch(t, before, b.permissions("prod"))
		b.syncWithoutWrites()
	})
}

func TestAMergeThatDoesNotArriveIsReported(t *testing.T) {
	t.Parallel()
	b := newBench(t, newRepo(t))
	b.useFleet(files{"base/rbac.yaml": roleHead + roleRules + finalizersRule + roleBinding})
	held, merged := b.need("widgets", "shop"), b.need("gadgets", "shop")
	b.sync()
	b.Merge(1)
	b.sync()
	b.wait(50 * time.Minute)
	b.sync()
	assert.Empty(t, held.Status.PullRequest.Reason+merged.Status.PullRequest.Reason)

	b.wait(20 * time.Minute)
	b.sync()
	for _, r := range []*v1alpha1.Remediation{held, merged} {
		assert.Equal(t, v1alpha1.ReasonNotApplied, r.Status.PullRequest.Reason)
		assert.Contains(t, r.Status.PullRequest.Message, "namespace-scoped Argo CD")
	}
	merged.Status.State = v1alpha1.StateCovered
	b.sync()
	assert.Empty(t, merged.Status.PullRequest.Reason)
	b.shows(merged, v1alpha1.PullRequestMerged, b.pulls(forge.Merged)[0].URL)
}
