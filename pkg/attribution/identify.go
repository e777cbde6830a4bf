package attribution

import (
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/denial"
	"github.com/ownerfix/ownerfix/pkg/kinds"
)

var (
	// ErrUnknownChild means that the refusal names no resource that the cluster stores.
	ErrUnknownChild = errors.New("the refusal names no resource that the cluster stores")
	// ErrEcho means that the write would have been stopped before admission, or not at all. The
	// text repeats someone else's refusal, or is made up.
	ErrEcho = errors.New("the account could not have been refused this write")
)

// maxSuspects is the bound on DenialSpec.Suspects.
const maxSuspects = 8

// Identify finds a report's requester and namespace, and returns it as a Denial with one child.
// It makes no request.
func Identify(cluster Cluster, report denial.Report) (v1alpha1.DenialSpec, error) {
	child, known := cluster.Kinds().ByResource(report.Resource)
	if !known {
		return v1alpha1.DenialSpec{}, ErrUnknownChild
	}
	w := write{cluster: cluster, report: report, child: child, hints: collectHints(cluster, report)}
	spec := v1alpha1.DenialSpec{Variant: report.Variant, ChildResource: report.Resource, Sightings: sighting(report)}
	spec.Children = []v1alpha1.Child{{
		Name: report.Name, Source: report.Source, Pod: report.Pod, Node: report.Node,
		Hints: w.hints.Hints, UnknownOwner: report.UnknownOwner, Sightings: sighting(report),
		EarlierHints: report.EarlierHints(cluster.Kinds(), cluster.HasNamespace),
	}}

	if request := report.Request; request != nil {
		spec.ServiceAccount, spec.User, spec.Namespace = report.Account, request.User, child.Scope(request.Namespace)
		spec.Children[0].Owners = request.Owners[:min(len(request.Owners), v1alpha1.MaxOwners)]
		spec.Children[0].BlockingOwners = request.BlockingOwners[:min(len(request.BlockingOwners), v1alpha1.MaxOwners)]
	} else {
		accounts := w.requesters()
		if len(accounts) == 0 {
			return v1alpha1.DenialSpec{}, ErrEcho
		}
		spec.Namespace, _ = w.namespaceFor(accounts[0])
		if len(accounts) == 1 {
			spec.ServiceAccount = &accounts[0]
		} else {
			spec.Suspects = accounts[:min(len(accounts), maxSuspects)]
		}
	}

	switch {
	case !child.Namespaced:
		spec.Scope = v1alpha1.InCluster
	case spec.Namespace == "":
		spec.Scope = v1alpha1.InUnknown
	default:
		spec.Scope = v1alpha1.InNamespace
	}
	return spec, nil
}

func sighting(report denial.Report) v1alpha1.Sightings {
	at := metav1.NewTime(report.Time.Truncate(time.Second))
	s := v1alpha1.Sightings{Count: 1, FirstSeen: at, LastSeen: at}
	if report.Live {
		s.LastSeenLive = &at
	}
	if report.Prevented {
		// The first report of the write has counted it.
		s.Count, s.Prevented = 0, 1
	}
	return s
}

// collectHints puts the object that an Event regards ahead of what its text says.
func collectHints(cluster Cluster, report denial.Report) denial.Hints {
	hints := report.Hints(cluster.Kinds(), cluster.HasNamespace)
	regarding := report.Regarding
	if regarding == nil {
		return hints
	}
	if regarding.Namespace != "" {
		hints.Namespaces, hints.Qualifiers = []string{regarding.Namespace}, nil
	}
	var own v1alpha1.Hints
	if kind, ok := regardedKind(cluster.Kinds(), report); ok {
		own.Kinds, own.Groups = []string{kind.Kind}, []string{kind.Group}
	}
	if denial.ValidName(regarding.Name) {
		own.Names = []string{regarding.Name}
	}
	hints.Hints = denial.MergeHints(own, hints.Hints)
	return hints
}

// regardedKind allows for the Events that leave out their object's apiVersion.
func regardedKind(catalog *kinds.Catalog, report denial.Report) (kinds.Kind, bool) {
	if kind, ok := catalog.ByKind(report.Regarding.APIVersion, report.Regarding.Kind); ok {
		return kind, true
	}
	if spelled := catalog.Spelled(strings.ToLower(report.Regarding.Kind)); len(spelled) == 1 {
		return spelled[0], true
	}
	return kinds.Kind{}, false
}

// write is a refused write that is known from text alone.
type write struct {
	cluster Cluster
	report  denial.Report
	child   kinds.Kind
	hints   denial.Hints
}

// namespaceFor returns the child's namespace if the account was the requester, or "" when it has
// none or that is unknown. It returns false when the account cannot have been.
func (w write) namespaceFor(account access.Account) (string, bool) {
	if w.report.User != "" && w.report.User != account.Username() {
		return "", false
	}
	if !w.child.Namespaced {
		return "", w.reachesRefusal(account, "")
	}
	reaches := func(namespace string) bool { return w.reachesRefusal(account, namespace) }
	named := slices.Concat(w.hints.Namespaces, w.hints.Qualifiers)
	if i := slices.IndexFunc(named, reaches); i >= 0 {
		return named[i], true
	}
	if len(w.hints.Namespaces) > 0 {
		return "", false
	}
	if reaches("") {
		return "", true
	}
	writable := slices.DeleteFunc(w.cluster.Access().Namespaces(account), func(ns string) bool { return !reaches(ns) })
	if len(writable) == 1 {
		return writable[0], true
	}
	return "", len(writable) > 0
}

// reachesRefusal reports whether RBAC lets the write through to admission, which might refuse it.
func (w write) reachesRefusal(account access.Account, namespace string) bool {
	index := w.cluster.Access()
	request := access.Write(w.child.GroupResource, namespace)
	if w.report.Name != "" {
		request.Name = w.report.Name
	}
	if !index.Allows(account, request) {
		return false
	}
	var lacked access.Request
	switch w.report.Variant {
	case v1alpha1.VariantDelete:
		lacked = access.Delete(w.child.GroupResource, namespace, w.report.Name)
	case v1alpha1.VariantFinalizers, v1alpha1.VariantUnknownOwnerKind:
		lacked = access.Finalize(v1alpha1.GroupResource{Group: "*", Resource: "*"}, "")
	}
	return !index.Allows(account, lacked)
}
