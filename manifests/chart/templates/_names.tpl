{{/* The name of every object. It always has "rescheduler" in it, so the lease is never the default scheduler's. */}}
{{- define "rescheduler.name" -}}
{{- if contains .Chart.Name .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ .Release.Name | trunc 51 | trimSuffix "-" }}-{{ .Chart.Name }}
{{- end -}}
{{- end -}}

{{- define "rescheduler.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "rescheduler.clusterMetadata" -}}
name: {{ include "rescheduler.name" . }}
labels:
  {{- include "rescheduler.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end -}}

{{/* It ends with the labels, so that more can follow. */}}
{{- define "rescheduler.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
{{ include "rescheduler.clusterMetadata" . }}
{{- end -}}

{{/* Each release has its own. It is empty if holds are off. */}}
{{- define "rescheduler.holdNamespace" -}}
{{- $default := printf "%s-holds" (include "rescheduler.name" . | replace "." "-" | trunc 57) -}}
{{- dig "holdNamespace" $default (.Values.args | default dict) -}}
{{- end -}}
