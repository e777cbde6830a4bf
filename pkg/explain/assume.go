package explain

import (
	"context"
	"fmt"
	"slices"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/snapshot"
)

// This file is for accounts whose RBAC the evidence lacks.

// clusterFor returns the snapshot, unless the account got as far as admission though no known rule lets it.
// Some RBAC is then missing, and it returns a copy that assumes it.
func (q *inquiry) clusterFor(s Sighting) *snapshot.Snapshot {
	if s.Account == nil || q.cluster.WholeRBAC {
		return q.cluster
	}
	account, index, child := *s.Account, q.cluster.Access(), s.Resource
	if child.Resource == "" {
		child = anyWritable(q.cluster, account)
	}
	namespaces := append(index.Namespaces(account), "")
	if s.Request != nil {
		namespaces = []string{s.Request.Namespace}
	}
	if slices.ContainsFunc(namespaces, func(namespace string) bool {
		return index.Allows(account, access.Write(child, namespace))
	}) {
		return q.cluster
	}
	// A pod may only be repeating another account's error.
	_, bound := q.cluster.IsBound(account)
	if bound && s.Source == v1alpha1.SourceLog && s.Account != q.Account && len(q.cluster.MissingRoles(account)) == 0 {
		return q.cluster
	}
	return q.assuming(account, nil)
}

// assuming returns a copy of the snapshot in which the account may create anything, and read these resources.
func (q *inquiry) assuming(account access.Account, reads []v1alpha1.GroupResource) *snapshot.Snapshot {
	q.rbacUnknown[account] = true
	key := fmt.Sprint(account, reads)
	if q.assumed[key] == nil {
		q.assumed[key] = q.cluster.AssumingReads(account, reads)
	}
	return q.assumed[key]
}

// assumeReads lets a case's account read the kinds that its evidence points at, and no others. If it were taken to
// read every kind in the files, another operator's could be blamed merely for being the only one there.
func (q *inquiry) assumeReads(ctx context.Context, c *childCase) error {
	child := &c.spec.Children[0]
	var reads []v1alpha1.GroupResource
	for _, kind := range q.cluster.Kinds().All() {
		fits, err := slices.Contains(child.Hints.Kinds, kind.Kind), error(nil)
		// A built-in object's name fits by chance too often: a child is often named after its namespace.
		if !fits && kind.Custom && !q.cluster.Live {
			fits, err = hasFittingObject(ctx, q.cluster, kind, c.spec.Namespace, child)
		}
		if err != nil {
			return err
		}
		if fits {
			reads = append(reads, kind.GroupResource)
		}
	}
	c.cluster = q.assuming(*c.spec.ServiceAccount, reads)
	return nil
}
