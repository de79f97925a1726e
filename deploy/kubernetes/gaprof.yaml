# A server and two workers, on a Postgres of yours. Change the image, --url, --allow-target and --allow-env, then:
#   kubectl create secret generic gaprof --from-literal=GAPROF_DB=postgres://USER@HOST:5432/NAME \
#     --from-literal=PGPASSWORD=... --from-literal=PASSWORD=...
#   kubectl create secret generic gaprof-server --from-literal=GAPROF_SERVE_TOKEN="$(openssl rand -hex 16)"
#   kubectl apply -f deploy/kubernetes/gaprof.yaml
# PGPASSWORD is the database's, and PASSWORD is for campaigns to read. docs/deploy.md says how to upgrade.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gaprof-server
spec:
  replicas: 1
  # An old version must not go on beside a new one, which changes the schema.
  strategy: {type: Recreate}
  selector:
    matchLabels: &server {app.kubernetes.io/name: gaprof, app.kubernetes.io/component: server}
  template:
    metadata:
      labels: *server
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: gaprof
          image: registry.example.com/gaprof:latest
          args:
            - serve
            - --addr=0.0.0.0:8070
            - --url=https://gaprof.example.com
            - --url=http://gaprof:8070
            - --workers=0
            - --allow-target=*.staging.svc.cluster.local
            - --allow-env=PASSWORD
          envFrom:
            - secretRef: {name: gaprof}
            - secretRef: {name: gaprof-server}
          ports:
            - {name: http, containerPort: 8070}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          # Not /healthz: a restart does not bring the database back.
          livenessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata:
  name: gaprof
spec:
  selector: {app.kubernetes.io/name: gaprof, app.kubernetes.io/component: server}
  ports:
    - {name: http, port: 8070, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gaprof-worker
spec:
  replicas: 2
  # An old version must not go on beside a new one, which changes the schema.
  strategy: {type: Recreate}
  selector:
    matchLabels: &worker {app.kubernetes.io/name: gaprof, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *worker
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A job stores what it has measured before it is handed back.
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: gaprof
          image: registry.example.com/gaprof:latest
          args:
            - worker
            - --allow-target=*.staging.svc.cluster.local
            - --allow-env=PASSWORD
          envFrom:
            - secretRef: {name: gaprof}
          # No limit on CPU: throttling would be measured as the app's latency.
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
