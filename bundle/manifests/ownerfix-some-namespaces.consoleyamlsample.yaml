apiVersion: console.openshift.io/v1
kind: ConsoleYAMLSample
metadata:
  name: ownerfix-some-namespaces
spec:
  description: Operators in openshift-operators get what adds no power. For the others
    ownerfix only proposes.
  targetResource:
    apiVersion: ownerfix.io/v1alpha1
    kind: RemediationPolicy
  title: Grant only to some operators
  yaml: |
    apiVersion: ownerfix.io/v1alpha1
    kind: RemediationPolicy
    metadata:
      name: cluster
    spec:
      mode: Propose
      rules:
      - namespaces: [openshift-operators]
        mode: Apply
