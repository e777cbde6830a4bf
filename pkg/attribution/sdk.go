package attribution

import (
	"context"
	"strings"

	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
)

// sdkChildren are the objects that the Operator SDK's libraries create in the operator's own namespace as it starts.
// Each is named after the operator, and none is owned by a custom resource.
var sdkChildren = []struct {
	resource, suffix string
	isOwner          func(*candidate) bool
	evidence         string
}{
	{
		"configmaps", "-lock", func(c *candidate) bool { return c.ownPart == "pod" },
		"The child is named like the Operator SDK's leader lock, which the operator's own Pod owns.",
	},
	{
		"services", "-metrics", func(c *candidate) bool { return c.ownPart == "workload" },
		"The child is named like the Operator SDK's metrics Service, which the operator's own workload owns.",
	},
	{
		"servicemonitors", "-metrics",
		func(c *candidate) bool { return c.GroupResource == v1alpha1.GroupResource{Resource: "services"} },
		"The child is named like the Operator SDK's ServiceMonitor, which its metrics Service owns.",
	},
}

// bySDKConvention finds the owner of one of the sdkChildren.
func (r ranking) bySDKConvention(context.Context) []*candidate {
	if r.denial.Scope != v1alpha1.InUnknown && r.denial.Namespace != r.account.Namespace {
		return nil
	}
	for _, child := range sdkChildren {
		operator, hasSuffix := strings.CutSuffix(r.child.Name, child.suffix)
		isOperatorsName := r.isOperatorsName(operator) || strings.HasSuffix(operator, "-operator")
		if r.denial.ChildResource.Resource != child.resource || !hasSuffix || !isOperatorsName {
			continue
		}
		owners := matching(r.open, child.isOwner)
		for _, c := range owners {
			c.foundIn = r.account.Namespace
		}
		return r.pickLeaders(owners, v1alpha1.Strong, because(child.evidence))
	}
	return nil
}
