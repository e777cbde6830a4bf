# An everyday pod, with what OpenShift adds to it. Its managed fields come from the API server.
apiVersion: v1
kind: Pod
metadata:
  name: storefront-7c9f8d6b54-x2k9q
  generateName: storefront-7c9f8d6b54-
  labels:
    app.kubernetes.io/name: storefront
    app.kubernetes.io/instance: storefront-production
    app.kubernetes.io/component: frontend
    app.kubernetes.io/part-of: shop
    app.kubernetes.io/version: 4.2.0
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: storefront-4.2.0
    pod-template-hash: 7c9f8d6b54
  annotations:
    checksum/config: 5f1e0c3d9a7b4e62c8d10f3a6b59e7d24c0a8b1f6e3d92a7c5b4081e6f2d9a3c
    openshift.io/scc: restricted-v2
    seccomp.security.alpha.kubernetes.io/pod: runtime/default
    k8s.ovn.org/pod-networks: >-
      {"default":{"ip_addresses":["10.128.2.14/23"],"mac_address":"0a:58:0a:80:02:0e","gateway_ips":["10.128.2.1"],
      "routes":[{"dest":"10.128.0.0/14","nextHop":"10.128.2.1"},{"dest":"172.30.0.0/16","nextHop":"10.128.2.1"},
      {"dest":"100.64.0.0/16","nextHop":"10.128.2.1"}],"ip_address":"10.128.2.14/23","gateway_ip":"10.128.2.1"}}
    k8s.v1.cni.cncf.io/network-status: >-
      [{"name":"ovn-kubernetes","interface":"eth0","ips":["10.128.2.14"],"mac":"0a:58:0a:80:02:0e","default":true,"dns":{}}]
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: storefront-7c9f8d6b54, uid: 0b6f3c1e-52a4-4d0b-9e57-3f8a1c2d7e90, controller: true}
spec:
  nodeName: node1
  imagePullSecrets: [{name: default-dockercfg-7xw2m}]
  securityContext: {fsGroup: 1000680000, seLinuxOptions: {level: "s0:c26,c15"}, seccompProfile: {type: RuntimeDefault}}
  tolerations:
  - {key: node.kubernetes.io/memory-pressure, operator: Exists, effect: NoSchedule}
  containers:
  - &container
    name: storefront
    image: &image registry.example.com/shop/storefront@sha256:9d2c41f7a0b8e35d6c1f49a27e80b3d5c6f1a94e27d08b3c5f6a1e49d27c80b3
    args: [--config=/etc/storefront/config.yaml, --log-format=json]
    ports: [{name: http, containerPort: 8080}]
    env:
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
    - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: storefront-database, key: password}}}
    - {name: DATABASE_HOST, value: storefront-database.shop.svc.cluster.local}
    - {name: CACHE_HOST, value: storefront-cache.shop.svc.cluster.local}
    - {name: TRACING_ENDPOINT, value: collector.tracing.svc.cluster.local}
    - {name: LOG_LEVEL, value: info}
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
    livenessProbe: {httpGet: {path: /healthz, port: 8080}, initialDelaySeconds: 15}
    readinessProbe: {httpGet: {path: /readyz, port: 8080}}
    securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, runAsUser: 1000680000, capabilities: {drop: [ALL]}}
    volumeMounts:
    - {name: config, mountPath: /etc/storefront, readOnly: true}
    - {name: kube-api-access-4hq8z, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  - <<: *container
    name: proxy
    ports: [{name: https, containerPort: 8443}]
  volumes:
  - {name: config, configMap: {name: storefront}}
  - name: kube-api-access-4hq8z
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3607}
      - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
      - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
      - configMap: {name: openshift-service-ca.crt, items: [{key: service-ca.crt, path: service-ca.crt}]}
status:
  phase: Running
  hostIP: 10.0.41.17
  podIP: 10.128.2.14
  qosClass: Burstable
  startTime: &started "2026-01-05T09:30:00Z"
  conditions:
  - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: *started}
  - {type: Initialized, status: "True", lastTransitionTime: *started}
  - {type: Ready, status: "True", lastTransitionTime: *started}
  - {type: ContainersReady, status: "True", lastTransitionTime: *started}
  - {type: PodScheduled, status: "True", lastTransitionTime: *started}
  containerStatuses:
  - &status
    name: storefront
    containerID: cri-o://3a7f19c4e6d2b8051f4c7a93e2d6b1805c4f7a39e26d1b8504c7f3a9e62d1b85
    image: *image
    imageID: *image
    ready: true
    started: true
    state: {running: {startedAt: *started}}
  - <<: *status
    name: proxy
