# A template for krew-release-bot, which fills in the tag and the checksums of
# the archives that `make dist` writes. Replace releases.example.com first.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: rescheduler
spec:
  version: {{ .TagName }}
  homepage: https://releases.example.com/rescheduler
  shortDescription: See who would be evicted, and why, beforehand
  description: |
    Runs the scheduler's own filters and Rescheduler's planner on a live or a
    saved cluster. It explains a pending pod, simulates a manifest beside stock
    preemption, and finds what keeps preemption from working.
  platforms:
  - selector:
      matchLabels: {os: linux, arch: amd64}
    {{ addURIAndSha "https://releases.example.com/rescheduler/{{ .TagName }}/kubectl-rescheduler_linux_amd64.tar.gz" .TagName }}
    bin: kubectl-rescheduler
  - selector:
      matchLabels: {os: linux, arch: arm64}
    {{ addURIAndSha "https://releases.example.com/rescheduler/{{ .TagName }}/kubectl-rescheduler_linux_arm64.tar.gz" .TagName }}
    bin: kubectl-rescheduler
  - selector:
      matchLabels: {os: darwin, arch: amd64}
    {{ addURIAndSha "https://releases.example.com/rescheduler/{{ .TagName }}/kubectl-rescheduler_darwin_amd64.tar.gz" .TagName }}
    bin: kubectl-rescheduler
  - selector:
      matchLabels: {os: darwin, arch: arm64}
    {{ addURIAndSha "https://releases.example.com/rescheduler/{{ .TagName }}/kubectl-rescheduler_darwin_arm64.tar.gz" .TagName }}
    bin: kubectl-rescheduler
  - selector:
      matchLabels: {os: windows, arch: amd64}
    {{ addURIAndSha "https://releases.example.com/rescheduler/{{ .TagName }}/kubectl-rescheduler_windows_amd64.zip" .TagName }}
    bin: kubectl-rescheduler.exe
