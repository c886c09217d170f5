# What Rescheduler uses beyond the system:kube-scheduler role when it replaces the default
# scheduler. It runs without any of it, and logs what it then cannot do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-rescheduler.dev:add-on
rules:
  # The API server, and not only our cache, enforces PodDisruptionBudgets.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # A PriorityClass can protect its pods by annotation.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # Evicting one pod can fail its Job, or take a Coscheduling PodGroup below its minMember.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-rescheduler.dev:add-on
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-rescheduler.dev:add-on
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:kube-scheduler
---
# The rest is for holds against other schedulers. Without any, drop it and set holdNamespace to "".
apiVersion: v1
kind: Namespace
metadata:
  name: rescheduler-holds
  labels:
    # Placeholders carry host ports. The policy below keeps every pod from running.
    pod-security.kubernetes.io/enforce: privileged
---
# The right to create pods is otherwise the right to run them. The API server binds no gated pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: holds.kube-rescheduler.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: rescheduler-holds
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
  name: holds.kube-rescheduler.dev
spec:
  policyName: holds.kube-rescheduler.dev
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: rescheduler-holds
  name: kube-rescheduler.dev:add-on
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: rescheduler-holds
  name: kube-rescheduler.dev:add-on
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-rescheduler.dev:add-on
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:kube-scheduler
