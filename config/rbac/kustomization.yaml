apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- controller.yaml
- leader-election.yaml
- monitoring.yaml
- people.yaml
