package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/hypothesis"
)

// gatherEvidence copies evidence from the Denials into the status, where it outlasts them. It returns
// the sightings that tell whether the Remediation has helped.
func (c *remediationCase) gatherEvidence(ctx context.Context) (refusals []v1alpha1.Sightings, _ error) {
	var denials v1alpha1.DenialList
	if err := c.live.Cache().List(ctx, &denials, client.MatchingFields{byReferenced: c.stored.Name}, noCopy); err != nil {
		return nil, err
	}
	for _, evidence := range c.stored.Status.Evidence {
		var named v1alpha1.Denial
		if err := c.live.Cache().Get(ctx, client.ObjectKey{Name: evidence.Denial}, &named, noCopy); err == nil {
			denials.Items = append(denials.Items, named)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	c.remediation.Status.Evidence, refusals = hypothesis.Evidence(c.remediation, denials.Items)
	return refusals, nil
}

func (c *remediationCase) findInstaller(ctx context.Context) (err error) {
	status := &c.remediation.Status
	status.ManagedBy, err = c.installers.Find(ctx, c.stored.Spec.ServiceAccount, status.ManagedBy)
	return err
}
