{{- with include "rescheduler.holdNamespace" . }}
{{- if eq . $.Release.Namespace }}
{{- fail "args.holdNamespace must differ from the release's namespace: the chart creates and deletes it, and no pod can run there" }}
{{- end }}
# Placeholder pods, and nothing else. Uninstalling deletes them with the namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ . | quote }}
  labels:
    {{- include "rescheduler.selector" $ | nindent 4 }}
    # Placeholders carry host ports. The policy below keeps every pod from running.
    pod-security.kubernetes.io/enforce: privileged
---
# The right to create pods is otherwise the right to run them. The API server binds no gated pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "rescheduler.clusterMetadata" $ | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ . | quote }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  validations:
    - expression: >-
        !has(object.spec.nodeName) && has(object.spec.schedulingGates) &&
        object.spec.schedulingGates.exists(gate, gate.name == 'kube-rescheduler.dev/hold')
      message: a pod in this namespace must have the scheduling gate kube-rescheduler.dev/hold and no nodeName
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "rescheduler.clusterMetadata" $ | nindent 2 }}
spec:
  policyName: {{ include "rescheduler.name" $ }}
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: {{ . | quote }}
  {{- include "rescheduler.clusterMetadata" $ | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: {{ . | quote }}
  {{- include "rescheduler.clusterMetadata" $ | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "rescheduler.name" $ }}
subjects:
  - kind: ServiceAccount
    namespace: {{ $.Release.Namespace | quote }}
    name: {{ include "rescheduler.name" $ }}
{{- end }}
