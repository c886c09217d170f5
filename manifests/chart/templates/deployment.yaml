apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "rescheduler.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "rescheduler.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rescheduler.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        # The scheduler reads its configuration once, so a change must restart it.
        kube-rescheduler.dev/config-checksum: {{ include (print .Template.BasePath "/configmap.yaml") . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "rescheduler.name" . }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kube-scheduler
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}{{ with .Values.image.digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [kube-scheduler]
          args:
            - --config=/etc/rescheduler/config.yaml
            # Scrapers use tokens. Looking up the client CA would take a role in kube-system.
            - --authentication-skip-lookup=true
            - --v={{ .Values.logLevel }}
            {{- range $gate, $on := .Values.featureGates }}
            - --feature-gates={{ $gate }}={{ $on }}
            {{- end }}
            {{- with .Values.extraFlags }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: https
              containerPort: 10259
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            periodSeconds: 5
            failureThreshold: 48
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /livez}
            timeoutSeconds: 15
            failureThreshold: 8
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 15
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - name: config
              mountPath: /etc/rescheduler
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: {{ include "rescheduler.name" . }}
      affinity:
        {{- if .Values.affinity }}
        {{- toYaml .Values.affinity | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "rescheduler.selector" . | nindent 20 }}
        {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
