---
# Append this to the cluster's ClusterConfiguration. It names the patch
# directory, because kubeadm init rejects --patches together with --config.
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
patches:
  directory: /etc/kubernetes/patches
