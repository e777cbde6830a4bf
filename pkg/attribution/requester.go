package attribution

import (
	"cmp"
	"slices"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

var statefulSetController = access.Account{Namespace: "kube-system", Name: "statefulset-controller"}

// builtInReporters maps the reporter of an Event, and the kind that it regards, to the account of a
// controller that runs in no pod of its own. The kind matters: operators borrow these names.
var builtInReporters = map[[2]string]access.Account{
	{"statefulset-controller", "StatefulSet"}:           statefulSetController,
	{"deployment-controller", "Deployment"}:             {Namespace: "kube-system", Name: "deployment-controller"},
	{"replicaset-controller", "ReplicaSet"}:             {Namespace: "kube-system", Name: "replicaset-controller"},
	{"replication-controller", "ReplicationController"}: {Namespace: "kube-system", Name: "replication-controller"},
	{"daemonset-controller", "DaemonSet"}:               {Namespace: "kube-system", Name: "daemon-set-controller"},
	{"job-controller", "Job"}:                           {Namespace: "kube-system", Name: "job-controller"},
	{"cronjob-controller", "CronJob"}:                   {Namespace: "kube-system", Name: "cronjob-controller"},
	{"endpoint-slice-controller", "Service"}:            {Namespace: "kube-system", Name: "endpointslice-controller"},
	{"ephemeral_volume", "Pod"}:                         {Namespace: "kube-system", Name: "ephemeral-volume-controller"},
	{"deploymentconfig-controller", "DeploymentConfig"}: {
		Namespace: "openshift-infra", Name: "deploymentconfig-controller",
	},
}

// requesters returns, in order, the accounts that could have made the write.
func (w write) requesters() []access.Account {
	cannotBe := func(account access.Account) bool {
		_, ok := w.namespaceFor(account)
		return !ok
	}
	if account, ok := w.knownRequester(); ok {
		return slices.DeleteFunc([]access.Account{account}, cannotBe)
	}
	accounts := slices.DeleteFunc(slices.Clone(w.cluster.Running()), cannotBe)
	if w.report.Regarding != nil {
		accounts = w.narrowByEvent(accounts)
	}
	slices.SortFunc(accounts, func(a, b access.Account) int { return cmp.Compare(a.String(), b.String()) })
	return accounts
}

func (w write) knownRequester() (access.Account, bool) {
	switch {
	case w.report.Account != nil:
		return *w.report.Account, true
	case w.report.Regarding != nil:
		account, ok := builtInReporters[[2]string{w.report.Reporter, w.report.Regarding.Kind}]
		return account, ok
	default:
		return access.Account{}, false
	}
}

// narrowByEvent keeps the accounts that can read the Event's object and, of several, those that
// could have written the Event.
func (w write) narrowByEvent(accounts []access.Account) []access.Account {
	index, namespace := w.cluster.Access(), w.report.Regarding.Namespace
	if kind, ok := regardedKind(w.cluster.Kinds(), w.report); ok {
		accounts = slices.DeleteFunc(accounts, func(account access.Account) bool {
			return !index.Allows(account, access.Read(kind.GroupResource, kind.Scope(namespace)))
		})
	}
	if w.report.Source != v1alpha1.SourceEvent {
		return accounts
	}
	reporters := slices.DeleteFunc(slices.Clone(accounts), func(account access.Account) bool {
		return !slices.ContainsFunc([]string{"", "events.k8s.io"}, func(group string) bool {
			return index.Allows(account,
				access.Write(v1alpha1.GroupResource{Group: group, Resource: "events"}, w.report.Origin))
		})
	})
	if len(reporters) > 0 {
		return reporters
	}
	return accounts
}
