# Leader election.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "rescheduler.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "rescheduler.name" . }}]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "rescheduler.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "rescheduler.name" . }}
subjects:
  - kind: ServiceAccount
    namespace: {{ .Release.Namespace | quote }}
    name: {{ include "rescheduler.name" . }}
