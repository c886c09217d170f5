# Runs Rescheduler in the place of kubeadm's scheduler. Set the image first.
spec:
  containers:
    - name: kube-scheduler
      image: registry.example.com/rescheduler:TAG
      securityContext:
        # Only root may read kubeadm's scheduler.conf, and the image's user is
        # not root. With the RootlessControlPlane gate, remove this line.
        runAsUser: 0
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
