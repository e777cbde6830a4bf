apiVersion: console.openshift.io/v1
kind: ConsoleYAMLSample
metadata:
  name: ownerfix-apply
spec:
  description: ownerfix grants unasked where the account can already change the owner.
    All else waits for a person.
  targetResource:
    apiVersion: ownerfix.io/v1alpha1
    kind: RemediationPolicy
  title: Grant what adds no power
  yaml: |
    apiVersion: ownerfix.io/v1alpha1
    kind: RemediationPolicy
    metadata:
      name: cluster
    spec:
      mode: Apply
