apiVersion: apps/v1
kind: Deployment
metadata:
  name: ownerfix-controller
  labels:
    app.kubernetes.io/name: ownerfix
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ownerfix
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ownerfix
    spec:
      serviceAccountName: ownerfix-controller
      # No runAsUser or fsGroup: OpenShift assigns them from the namespace's range.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: localhost/ownerfix:dev
        imagePullPolicy: IfNotPresent
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        # Under the container's limit by the size of the program's own code and some room.
        - name: GOMEMLIMIT
          value: 420MiB
        ports:
        - name: metrics
          containerPort: 8443
        - name: probes
          containerPort: 8081
        - name: witness
          containerPort: 9443
        livenessProbe:
          httpGet:
            path: /healthz
            port: probes
          initialDelaySeconds: 15
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 10m
            memory: 96Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: metrics-tls
          mountPath: /etc/ownerfix/metrics
          readOnly: true
        - name: scrape
          mountPath: /etc/ownerfix/scrape
          readOnly: true
        - name: trusted-ca
          mountPath: /etc/ownerfix/trusted-ca
          readOnly: true
        - name: witness
          mountPath: /etc/ownerfix/witness
          readOnly: true
        - name: git-credentials
          mountPath: /etc/ownerfix/git
          readOnly: true
        - name: git-clone
          mountPath: /tmp
      volumes:
      - name: metrics-tls
        secret:
          secretName: ownerfix-metrics-tls
          optional: true
      # Shows whether Prometheus's token exists, without holding it.
      - name: scrape
        secret:
          secretName: ownerfix-metrics-reader
          optional: true
          items:
          - key: namespace
            path: namespace
      - name: trusted-ca
        configMap:
          name: ownerfix-trusted-ca
          optional: true
      # The witness is on while these exist, so turning it on needs no change to this Deployment.
      - name: witness
        projected:
          sources:
          - secret:
              name: ownerfix-witness
              optional: true
          - secret:
              name: ownerfix-witness-service-ca
              optional: true
      - name: git-credentials
        secret:
          secretName: ownerfix-git
          optional: true
      - name: git-clone
        emptyDir:
          sizeLimit: 256Mi
