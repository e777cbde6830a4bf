# What the bundle is made from: config/default without its namespace and without config/grant, whose
# fence a bundle cannot carry.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../crd
- ../rbac
- ../manager
- ../monitoring
- console.yaml
patches:
# OLM creates accounts after a bundle's other objects, and Kubernetes deletes a token whose account is missing.
- patch: |
    $patch: delete
    apiVersion: v1
    kind: Secret
    metadata:
      name: ownerfix-metrics-reader
