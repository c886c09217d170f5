apiVersion: v2
name: servicemonitor-crd
version: 0.0.0
