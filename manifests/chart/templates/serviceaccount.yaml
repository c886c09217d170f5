apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "rescheduler.metadata" . | nindent 2 }}
