# Set the image and the config, then: kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: streamnb
data:
  streamnb.toml: |
    name = "tickets"

    [features]
    body = { type = "text" }
    amount = { type = "number", transform = "log" }

    [kafka]
    bootstrap_servers = "kafka:9092"
---
apiVersion: v1
kind: Service
metadata:
  name: streamnb
  labels: {app.kubernetes.io/name: streamnb}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a worker that is not ready has to be scraped too
  selector: {app.kubernetes.io/name: streamnb}
  ports:
    - {name: http, port: 9464, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streamnb
spec:
  replicas: 2
  serviceName: streamnb
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamnb}
    spec:
      terminationGracePeriodSeconds: 15  # streamnb ends itself 8 s after SIGTERM at the latest
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: streamnb}
      containers:
        - name: streamnb
          image: registry.example.com/streamnb:0.2.0
          ports:
            - {name: http, containerPort: 9464}
          envFrom:  # such as STREAMNB_KAFKA__PROPERTIES__SASL_PASSWORD
            - secretRef: {name: streamnb, optional: true}
          # /livez passes during a restore of any length, so this covers only the imports.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}  # a snapshot is written from a copy of the model
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/streamnb, readOnly: true}
            - {name: state, mountPath: /var/lib/streamnb}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: streamnb}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
# The HTTP API. Leave these two out if you need none. Otherwise give it a token:
# kubectl create secret generic streamnb-api --from-literal=token=$(openssl rand -hex 32)
apiVersion: v1
kind: Service
metadata:
  name: streamnb-api
  labels: {app.kubernetes.io/name: streamnb-api}
spec:
  selector: {app.kubernetes.io/name: streamnb-api}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamnb-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb-api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamnb-api}
    spec:
      terminationGracePeriodSeconds: 20
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: api
          image: registry.example.com/streamnb:0.2.0
          args: [api]
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            - secretRef: {name: streamnb, optional: true}
          env:
            - name: STREAMNB_API__TOKEN
              valueFrom:
                secretKeyRef: {name: streamnb-api, key: token}
          lifecycle:
            preStop:  # go on answering until the Service has stopped sending requests
              exec: {command: [sleep, "5"]}
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}  # it holds two copies of the model
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/streamnb, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: streamnb}
        - name: tmp
          emptyDir: {}
