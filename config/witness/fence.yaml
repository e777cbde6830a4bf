# Whoever can rewrite a webhook can read and change every write in the cluster. This policy confines
# the set-up Job to the path and the CA bundle.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ownerfix-witness-fence
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [admissionregistration.k8s.io]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [mutatingwebhookconfigurations]
  matchConditions:
  - name: setup-in-any-namespace
    expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:ownerfix-witness-setup$')
  variables:
  - name: after
    expression: dyn(object.webhooks[0])
  - name: before
    expression: dyn(oldObject.webhooks[0])
  validations:
  - message: the witness's set-up may change only the webhook's path and CA bundle
    expression: >-
      size(object.webhooks) == 1 && size(variables.after) == size(variables.before) &&
      variables.after.all(key,
        key == 'clientConfig' || key in variables.before && variables.after[key] == variables.before[key]) &&
      has(variables.after.clientConfig.service) &&
      ['namespace', 'name', 'port'].all(key,
        variables.after.clientConfig.service[key] == variables.before.clientConfig.service[key])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ownerfix-witness-fence
spec:
  policyName: ownerfix-witness-fence
  validationActions: [Deny]
