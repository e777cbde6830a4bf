package witness

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

type refs = []metav1.OwnerReference

func kind(name, plural, version string, namespaced bool) kinds.Kind {
	return kinds.Kind{
		GroupResource: v1alpha1.GroupResource{Group: "example.com", Resource: plural}, Version: version,
		Kind: name, Namespaced: namespaced,
	}
}

func ref(version, kind, name string, blocks bool) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: "example.com/" +
		version, Kind: kind, Name: name, UID: types.UID(kind + name), BlockOwnerDeletion: &blocks}
}

func TestExamine(t *testing.T) {
	catalog := kinds.NewCatalog([]kinds.Kind{
		kind("Widget", "widgets", "v2", true), kind("Widget", "widgets", "v1", true),
		kind("Mouse", "mice", "v1", true), kind("Fleet", "fleets", "v1", false),
	})
	index, team := access.NewIndex(), metav1.ObjectMeta{Namespace: "shop", Name: "team"}
	index.Set(&rbacv1.RoleBinding{
		ObjectMeta: team, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "team"},
		Subjects: []rbacv1.Subject{{Kind: "Group", Name: "team"}},
	})
	index.Set(&rbacv1.Role{ObjectMeta: team, Rules: []rbacv1.PolicyRule{
		{
			Verbs: []string{"update"}, APIGroups: []string{"example.com"},
			Resources: []string{"widgets/finalizers", "fleets/finalizers"}, ResourceNames: []string{"ours"},
		},
		{
			Verbs: []string{"delete"}, APIGroups: []string{""}, Resources: []string{"configmaps"},
			ResourceNames: []string{"deletable"},
		},
	}})
	widget, loose := ref("v1", "Widget", "theirs", true), ref("v1", "Widget", "theirs", false)
	updating := func(name string, before ...metav1.OwnerReference) func(*request) {
		return func(r *request) {
			r.Operation, r.Object.Name, r.OldObject.OwnerReferences = admissionv1.Update, name, before
		}
	}

	for name, tc := range map[string]struct {
		owners refs
		change func(*request)
		want   string
	}{
		"no owner":                     {},
		"an owner that does not block": {owners: refs{loose}},
		"an owner allowed by name":     {owners: refs{ref("v1", "Widget", "ours", true)}},
		"another of that kind": {
			owners: refs{ref("v1", "Widget", "ours", true), widget}, want: "Finalizers widgets",
		},
		"each kind once": {
			owners: refs{widget, ref("v2", "Widget", "more", true), ref("v1", "Mouse", "m", true)},
			want:   "Finalizers widgets mice",
		},
		"a cluster-scoped owner": {owners: refs{ref("v1", "Fleet", "ours", true)}, want: "Finalizers fleets"},
		"a kind in lower case":   {owners: refs{ref("v1", "mouse", "m", true)}, want: "Finalizers mice"},
		"a version that is not served": {
			owners: refs{ref("v3", "Widget", "theirs", true)}, want: "UnknownOwnerKind example.com/v3",
		},
		"an invalid reference":     {owners: refs{ref("v1", "Widget", "", true)}},
		"a dry run":                {owners: refs{widget}, change: func(r *request) { r.DryRun = true }},
		"a subresource":            {owners: refs{widget}, change: func(r *request) { r.SubResource = "status" }},
		"owners left as they were": {owners: refs{widget}, change: updating("kept", widget)},
		"an owner removed":         {change: updating("kept", widget), want: "Delete"},
		"an owner that starts to block": {
			owners: refs{widget}, change: updating("deletable", loose), want: "Finalizers widgets",
		},
		"an owner that blocked before": {
			owners: refs{widget, ref("v1", "Mouse", "m", false)}, change: updating("deletable", widget),
		},
		"neither delete nor finalizers": {
			owners: refs{widget}, change: updating("kept"), want: "Delete Finalizers widgets",
		},
		"an update that ends in a conflict": {owners: refs{widget}, change: func(r *request) {
			r.Operation, r.Object.ResourceVersion, r.OldObject.ResourceVersion = admissionv1.Update, "1", "2"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := &request{
				Operation: admissionv1.Create,
				Resource:  metav1.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Namespace: "shop",
				UserInfo: authenticationv1.UserInfo{Username: "developer", Groups: []string{"team"}},
				Object:   object{metadata{Name: "settings", OwnerReferences: tc.owners}},
			}
			if tc.change != nil {
				tc.change(r)
			}
			var got []string
			for _, report := range examine(r, catalog, index).reports(time.Now()) {
				got = append(got, string(report.Variant))
				for _, owner := range report.Request.Owners {
					got = append(got, owner.Resource)
				}
				if report.UnknownOwner != nil {
					got = append(got, report.UnknownOwner.APIVersion)
				}
			}
			assert.Equal(t, tc.want, strings.Join(got, " "))
		})
	}
}

func TestAGeneratedNameIsTheLogsChild(t *testing.T) {
	for _, prefix := range []string{"web-", "xmpp-srvrs", strings.Repeat("a", 70)} {
		generated := fmt.Sprintf("%.58sb7k2p", prefix)
		assert.Equal(t, denial.BaseName(generated), denial.BaseName(childName(metadata{GenerateName: prefix})))
	}
}

func TestAReportHoldsNoUnsafeName(t *testing.T) {
	w := write{
		user: authenticationv1.UserInfo{Username: strings.Repeat("é", 600)}, name: "a\x1b[2Jb",
		missing: []missingPermission{{variant: v1alpha1.VariantDelete}},
	}
	reports := w.reports(time.Now())
	require.Len(t, reports, 1)
	assert.Empty(t, reports[0].Name)
	assert.Equal(t, strings.Repeat("é", 512), reports[0].Request.User)
}
