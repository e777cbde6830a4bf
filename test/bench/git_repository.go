package main

import (
	"fmt"
	"path"
	"strings"
)

const (
	overlays = 50
	// Each overlay builds every app of the base, patches some, and has tenants' files of its own.
	baseApps, patchedApps, crds = 20, 10, 5
	repositoryFiles             = 5000
)

const (
	operatorRole = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: operator
rules:
- apiGroups: [example.com]
  resources: [widgets]
  verbs: [get, list, watch, update]
`
	deploymentHead = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: NAME\n  namespace: NAME\n"
)

var appFiles = map[string]string{
	"kustomization.yaml": "resources: [namespace.yaml, deployment.yaml, service.yaml, rbac.yaml]\n" +
		"labels:\n- pairs: {app.kubernetes.io/part-of: NAME}\n",
	"namespace.yaml": "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: NAME\n",
	"service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: NAME, namespace: NAME}\n" +
		"spec:\n  selector: {app: NAME}\n  ports:\n  - {name: https, port: 443, targetPort: 8443}\n",
	"deployment.yaml": deploymentHead + `spec:
  selector:
    matchLabels: {app: NAME}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      serviceAccountName: NAME
      containers:
      - name: main
        image: registry.example.com/NAME:1.4.2
        args: [--leader-elect, --metrics-bind-address=:8443]
        ports: [{name: https, containerPort: 8443}]
        readinessProbe: {httpGet: {path: /readyz, port: 8081}}
        resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 256Mi}}
        securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`,
	"rbac.yaml": `apiVersion: v1
kind: ServiceAccount
metadata: {name: NAME, namespace: NAME}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: NAME, namespace: NAME}
rules:
- {apiGroups: [""], resources: [configmaps, secrets, services], verbs: [get, list, watch, create, update]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: NAME, namespace: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: NAME}
subjects: [{kind: ServiceAccount, name: NAME, namespace: NAME}]
`,
}

// fleetRepository returns a base and an overlay for each cluster. Every file goes into a build.
func fleetRepository() map[string]string {
	files := map[string]string{
		"base/operator.yaml": operatorRole, "base/kustomization.yaml": "resources:\n- operator.yaml\n",
	}
	for i := range baseApps {
		name := fmt.Sprint("app-", i)
		files["base/kustomization.yaml"] += "- " + name + "\n"
		for file, content := range appFiles {
			files["base/"+name+"/"+file] = strings.ReplaceAll(content, "NAME", name)
		}
	}
	for i := range crds {
		file := fmt.Sprintf("crd-%d.yaml", i)
		files["base/kustomization.yaml"] += "- " + file + "\n"
		files["base/"+file] = largeCRD(i)
	}
	kustomization := func(overlay int) string { return fmt.Sprintf("clusters/cluster-%02d/kustomization.yaml", overlay) }
	for overlay := range overlays {
		files[kustomization(overlay)] = "patches:\n"
		for i := range patchedApps {
			name := fmt.Sprint("app-", i)
			files[kustomization(overlay)] += "- path: " + name + ".yaml\n"
			patch := path.Join(path.Dir(kustomization(overlay)), name+".yaml")
			files[patch] = strings.ReplaceAll(deploymentHead, "NAME", name) + fmt.Sprintf(
				"spec: {template: {spec: {containers: [{name: main, env: [{name: CLUSTER, value: c%d}]}]}}}\n", overlay)
		}
		files[kustomization(overlay)] += "resources:\n- ../../base\n"
	}
	for i := 0; len(files) < repositoryFiles; i++ {
		name := fmt.Sprint("tenant-", i)
		files[kustomization(i%overlays)] += "- " + name + ".yaml\n"
		files[path.Join(path.Dir(kustomization(i%overlays)), name+".yaml")] = fmt.Sprintf(
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: %s}\ndata:\n  settings: |\n%s",
			name, strings.Repeat("    "+name+".setting = a value of ordinary length\n", 40))
	}
	return files
}

// largeCRD has about 100 KiB, as an operator's often does.
func largeCRD(n int) string {
	var crd strings.Builder
	fmt.Fprintf(&crd, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: things%d.example.com
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
`, n)
	for i := range 500 {
		fmt.Fprintf(&crd, "          field%d:\n            type: string\n            description: %s\n",
			i, strings.Repeat("It says what the field does. ", 4))
	}
	return crd.String()
}
