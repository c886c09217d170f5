apiVersion: v1
kind: Service
metadata:
  {{- include "rescheduler.metadata" . | nindent 2 }}
spec:
  # Headless, because each replica is scraped by itself.
  clusterIP: None
  selector:
    {{- include "rescheduler.selector" . | nindent 4 }}
  ports:
    - name: https
      port: 10259
      targetPort: https
{{- if .Values.serviceMonitor.enabled }}
{{- $name := printf "%s-metrics" (include "rescheduler.name" .) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "rescheduler.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "rescheduler.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      authorization:
        credentials:
          {{- .Values.serviceMonitor.credentials | default (dict "name" $name "key" "token") | toYaml | nindent 10 }}
      tlsConfig:
        # The scheduler signs its own serving certificate at each start.
        insecureSkipVerify: true
{{- if not .Values.serviceMonitor.credentials }}
{{- $metadata := set (include "rescheduler.metadata" . | fromYaml) "name" $name }}
---
# Separate from the scheduler's ServiceAccount, whose token can delete pods.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $metadata | nindent 2 }}
automountServiceAccountToken: false
---
# The token controller fills it in. The operator reads it from the ServiceMonitor's namespace.
apiVersion: v1
kind: Secret
metadata:
  {{- toYaml $metadata | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- omit $metadata "namespace" | toYaml | nindent 2 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- omit $metadata "namespace" | toYaml | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace | quote }}
    name: {{ $name }}
{{- end }}
{{- end }}
