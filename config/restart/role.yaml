# What spec.restart: IfStuck needs. To allow restarts in some namespaces only, apply this file alone,
# and bind it there with RoleBindings. docs/security.md says what it allows a stolen token.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ownerfix-restarter
rules:
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
