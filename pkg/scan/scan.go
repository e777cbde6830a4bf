// Package scan predicts refusals from RBAC alone: accounts that reconcile a kind and create objects,
// but may not finalize that kind.
package scan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/explain"
	"github.com/ownerfix/ownerfix/pkg/grant"
	"github.com/ownerfix/ownerfix/pkg/kinds"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

// Likelihood is how likely it is that the account makes objects of the kind its children's owners.
type Likelihood string

// The likelihoods.
const (
	High   Likelihood = "High"
	Medium Likelihood = "Medium"
	Low    Likelihood = "Low"
)

// Likelihoods lists them, highest first.
var Likelihoods = []Likelihood{High, Medium, Low}

func (l Likelihood) rank() int { return slices.Index(Likelihoods, l) }

// The annotations that mark a Remediation as a prediction.
const (
	LikelihoodAnnotation = "ownerfix.io/prediction"
	ReasonAnnotation     = "ownerfix.io/prediction-reason"
	// FileAnnotation and LineAnnotation say where the rule on the kind is written. A cluster's roles have neither.
	FileAnnotation = "ownerfix.io/file"
	LineAnnotation = "ownerfix.io/line"
	// LoneRoleAnnotation names a role that nothing binds. The Remediation's account is then made up.
	LoneRoleAnnotation = "ownerfix.io/unbound-role"
)

func likelihoodOf(prediction v1alpha1.Remediation) Likelihood {
	return Likelihood(prediction.Annotations[LikelihoodAnnotation])
}

// ByLikelihood sorts the likeliest predictions first.
func ByLikelihood(a, b v1alpha1.Remediation) int {
	return cmp.Compare(likelihoodOf(a).rank(), likelihoodOf(b).rank())
}

// Who returns a prediction's account or, if that is made up, its role.
func Who(prediction *v1alpha1.Remediation) string {
	return cmp.Or(prediction.Annotations[LoneRoleAnnotation], prediction.Spec.ServiceAccount.String())
}

// Where returns a prediction's "file:line", or "".
func Where(prediction *v1alpha1.Remediation) string {
	if file := prediction.Annotations[FileAnnotation]; file != "" {
		return file + ":" + prediction.Annotations[LineAnnotation]
	}
	return ""
}

// fewKinds is the most custom kinds that a program watches which reconciles one of them without
// writing a status. General roles, such as edit, cover more.
const fewKinds = 5

// Predict returns a Remediation for each gap that is at least as likely as least, likeliest first.
func Predict(cluster *snapshot.Snapshot, least Likelihood) []v1alpha1.Remediation {
	var predictions []v1alpha1.Remediation
	for _, account := range cluster.Accounts() {
		// A gap cluster-wide includes the same gap in each namespace.
		everywhere := map[v1alpha1.GroupResource]bool{}
		for _, namespace := range append([]string{""}, cluster.Access().Namespaces(account)...) {
			r := newReach(cluster, account, namespace)
			for _, kind := range r.watched {
				likelihood, reason := r.judge(kind)
				if likelihood == "" || likelihood.rank() > least.rank() || everywhere[kind.GroupResource] {
					continue
				}
				everywhere[kind.GroupResource] = kind.Scope(namespace) == ""
				prediction := grant.NewRemediation(v1alpha1.RemediationSpec{
					ServiceAccount: account, Namespace: kind.Scope(namespace),
					Permission: grant.Finalizers(kind.GroupResource),
				}, v1alpha1.Inferred)
				prediction.Annotations = map[string]string{
					LikelihoodAnnotation: string(likelihood), ReasonAnnotation: reason,
				}
				if role := cluster.LoneRole(account); role != "" {
					prediction.Annotations[LoneRoleAnnotation] = role
				}
				grant.Describe(prediction, cluster.Access(), true)
				predictions = append(predictions, *prediction)
			}
		}
	}
	slices.SortStableFunc(predictions, ByLikelihood)
	return predictions
}

// reach is what one account may do in one namespace, or cluster-wide.
type reach struct {
	index     *access.Index
	account   access.Account
	namespace string

	watched, created []kinds.Kind
	// custom counts the watched custom kinds, and marked those whose status or finalizers it writes.
	custom, marked int
}

func newReach(cluster *snapshot.Snapshot, account access.Account, namespace string) *reach {
	r := &reach{index: cluster.Access(), account: account, namespace: namespace}
	for _, kind := range cluster.Kinds().All() {
		if kind.IsBookkeeping() {
			continue
		}
		if r.may(kind, "", "create") {
			r.created = append(r.created, kind)
		}
		if !r.may(kind, "", "list", "watch") {
			continue
		}
		r.watched = append(r.watched, kind)
		if isCustom(kind) {
			r.custom++
			if r.writesStatus(kind) || r.may(kind, "finalizers", "update") {
				r.marked++
			}
		}
	}
	return r
}

func (r *reach) may(kind kinds.Kind, subresource string, verbs ...string) bool {
	return r.index.AllowsOwn(r.account, access.Request{
		Verbs: verbs, GroupResource: kind.GroupResource, Subresource: subresource, Namespace: kind.Scope(r.namespace),
	})
}

func (r *reach) writesStatus(kind kinds.Kind) bool { return r.may(kind, "status", "update", "patch") }

// isCustom does not need the kind's definition, which `helm template` leaves out.
func isCustom(kind kinds.Kind) bool { return kind.Custom || !kinds.IsBuiltInGroup(kind.Group) }

// judge returns how likely the kind is to be refused as an owner and why, or nothing if it cannot be.
func (r *reach) judge(kind kinds.Kind) (Likelihood, string) {
	var children []string
	for _, child := range r.created {
		// A cluster-scoped object cannot have a namespaced owner.
		if child != kind && (child.Namespaced || !kind.Namespaced) {
			children = append(children, child.String())
		}
	}
	if len(children) == 0 || r.index.Allows(r.account, access.Finalize(kind.GroupResource, kind.Scope(r.namespace))) {
		return "", ""
	}
	likelihood, reason := r.reconciles(kind)
	switch {
	case likelihood == "":
		return "", ""
	case grant.IsPlatform(r.account.Namespace) && !isCustom(kind):
		likelihood, reason = Low, reason+", though it belongs to the platform"
	case slices.Equal(children, []string{"configmaps"}) && r.electsLeader():
		likelihood, reason = Low, reason+", though its ConfigMaps may be for leader election alone"
	}
	return likelihood, fmt.Sprintf("The account %s. It may create %s.", reason, explain.Some(children))
}

// reconciles returns how likely the account is to reconcile a kind that it watches.
func (r *reach) reconciles(kind kinds.Kind) (Likelihood, string) {
	creates, changes := slices.Contains(r.created, kind), r.may(kind, "", "update", "patch")
	switch {
	case !isCustom(kind) && r.writesStatus(kind) && !creates && r.custom == 0 && kind.Namespaced:
		return Medium, "watches this built-in kind, writes its status, and watches no custom kind"
	case !isCustom(kind):
		return "", ""
	case r.writesStatus(kind):
		return High, "watches this kind and writes its status"
	case r.marked == 0 && r.custom <= fewKinds && changes:
		return Medium, "watches and updates this kind, and no other stands out as the one that it reconciles"
	case r.marked == 0 && r.custom == 1:
		return Medium, "watches no other custom kind"
	case changes && !creates:
		return Medium, "watches and updates this kind, but cannot create it"
	case changes:
		return Low, "watches and updates this kind, which may be only a child"
	default:
		return Low, "only watches this kind"
	}
}

// electsLeader reports whether the account's ConfigMaps are in its own namespace, beside its leases.
func (r *reach) electsLeader() bool {
	leases := v1alpha1.GroupResource{Group: "coordination.k8s.io", Resource: "leases"}
	configMaps := v1alpha1.GroupResource{Resource: "configmaps"}
	return r.namespace == r.account.Namespace && r.index.AllowsOwn(r.account, access.Write(leases, r.namespace)) &&
		!r.index.AllowsOwn(r.account, access.Write(configMaps, ""))
}
