apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "rescheduler.metadata" . | nindent 2 }}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      resourceNamespace: {{ .Release.Namespace | quote }}
      resourceName: {{ include "rescheduler.name" . }}
    profiles:
      - schedulerName: {{ .Values.schedulerName | quote }}
        {{- with .Values.plugins }}
        plugins:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        pluginConfig:
          - name: Rescheduler
            args:
              {{- toYaml (set (.Values.args | default dict | deepCopy) "holdNamespace" (include "rescheduler.holdNamespace" .)) | nindent 14 }}
          {{- with .Values.pluginConfig }}
          {{- toYaml . | nindent 10 }}
          {{- end }}
