apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ownerfix-restarter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ownerfix-restarter
subjects:
- kind: ServiceAccount
  name: ownerfix-controller
  namespace: ownerfix-system
