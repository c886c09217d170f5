apiVersion: v2
name: rescheduler
description: A second kube-scheduler whose preemption minimizes evictions and respects PodDisruptionBudgets
type: application
version: 0.1.0
keywords: [scheduler, preemption]
