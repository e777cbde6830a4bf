package testenv

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/ownerfix/ownerfix/pkg/access"
	"github.com/ownerfix/ownerfix/pkg/apis/v1alpha1"
	"github.com/ownerfix/ownerfix/pkg/grant"
)

// StuckAccount is the name of the accounts that ForbidRemediations applies to.
const StuckAccount = "stuck"

const noRemediations = `
metadata: {name: no-remediations}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [ownerfix.io], apiVersions: ["*"], operations: [CREATE], resources: [remediations]}]
  validations: [{expression: "object.spec.serviceAccount.name != '` + StuckAccount + `'"}]
`

// ForbidRemediations keeps an account named StuckAccount from getting a Remediation until the test ends, so that
// its writes are held until they time out.
func ForbidRemediations(t *testing.T, c client.Client) {
	t.Helper()
	policy := &admissionv1.ValidatingAdmissionPolicy{}
	require.NoError(t, yaml.Unmarshal([]byte(noRemediations), policy))
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: policy.ObjectMeta,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	}
	require.NoError(t, Create(t.Context(), c, policy, binding))

	awaitInForce := func(ctx context.Context, want bool) {
		Eventually(t, func(t *assert.CollectT) {
			err := c.Create(ctx, grant.NewRemediation(v1alpha1.RemediationSpec{
				ServiceAccount: access.Account{Namespace: "default", Name: StuckAccount},
				Permission:     grant.Finalizers(v1alpha1.GroupResource{Resource: "pods"}),
			}, v1alpha1.Exact), client.DryRunAll)
			if want {
				assert.ErrorContains(t, err, policy.Name)
			} else {
				assert.NoError(t, err)
			}
		})
	}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		require.NoError(t, c.Delete(ctx, binding))
		require.NoError(t, c.Delete(ctx, policy))
		awaitInForce(ctx, false)
	})
	awaitInForce(t.Context(), true)
}
