package controllers

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/cluster"
)

// howToPermit is the next step wherever the permission to write RBAC is missing.
const howToPermit = "ownerfix may not write RBAC yet. A cluster-admin allows that with: oc ownerfix setup"

// ownPermission knows whether ownerfix holds config/grant's permission, which a bundle cannot carry.
// It reads the access index, so it costs no request and needs no restart.
type ownPermission struct {
	index    *access.Index
	subjects []access.Subject
}

func newOwnPermission(ctx context.Context, live *cluster.Live) (ownPermission, error) {
	self, err := live.Clientset.AuthenticationV1().SelfSubjectReviews().Create(ctx,
		&authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return ownPermission{}, fmt.Errorf("asking which user ownerfix is: %w", err)
	}
	p := ownPermission{index: live.Access(), subjects: []access.Subject{access.UserSubject(self.Status.UserInfo.Username)}}
	for _, group := range self.Status.UserInfo.Groups {
		p.subjects = append(p.subjects, access.GroupSubject(group))
	}
	return p, nil
}

func (p ownPermission) held() bool {
	bind := access.Request{
		Verbs: []string{"create"}, GroupResource: v1alpha1.GroupResource{Group: rbacv1.GroupName, Resource: "rolebindings"},
	}
	finalizeAll := access.Finalize(v1alpha1.GroupResource{Group: "*", Resource: "*"}, "")
	return p.index.AllowsSubjects(p.subjects, bind) && p.index.AllowsSubjects(p.subjects, finalizeAll)
}

// onChange has listener called when the permission comes or goes.
func (p ownPermission) onChange(listener func()) {
	var held atomic.Bool
	p.onAnyChange(func() {
		if now := p.held(); held.Swap(now) != now {
			listener()
		}
	})
	held.Store(p.held())
}

// onAnyChange has listener called when any RBAC that reaches ownerfix changes.
func (p ownPermission) onAnyChange(listener func()) {
	p.index.OnChange(func(changed []access.Subject) {
		if slices.ContainsFunc(p.subjects, func(own access.Subject) bool { return slices.Contains(changed, own) }) {
			listener()
		}
	})
}
