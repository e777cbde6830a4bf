package access

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
)

// Reviewer asks the API server about access. Unlike an Index, it sees every authorizer and is never stale.
type Reviewer struct {
	Reviews authorizationclient.SubjectAccessReviewInterface
}

// Allows reports whether the API server lets the account do it. It cannot ask about AnyName.
func (r Reviewer) Allows(ctx context.Context, account Account, request Request) (bool, error) {
	return r.AllowsUser(ctx, authenticationv1.UserInfo{Username: account.Username(), Groups: Groups(account)}, request)
}

// AllowsUser is Allows for any requester, as the API server authenticated it.
func (r Reviewer) AllowsUser(ctx context.Context, user authenticationv1.UserInfo, request Request) (bool, error) {
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	for _, verb := range request.Verbs {
		review, err := r.Reviews.Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Verb: verb, Group: request.Group, Resource: request.Resource, Subresource: request.Subresource,
					Namespace: request.Namespace, Name: request.Name,
				},
			},
		}, metav1.CreateOptions{})
		if err != nil {
			return false, fmt.Errorf("asking whether %s may %s %s: %w", user.Username, verb, request.GroupResource, err)
		}
		if review.Status.Allowed {
			return true, nil
		}
	}
	return false, nil
}
