#!/usr/bin/env bash
# Builds kube-apiserver and kube-scheduler of one Kubernetes release from its Go
# modules, for make test-versions.
set -euo pipefail

version=${1:-}
output_directory=${2:-}
if [[ ! $version =~ ^v1\.([0-9]+)\.[0-9]+(-[a-z]+\.[0-9]+)?$ || -z $output_directory ]]; then
  echo "usage: $0 v1.MINOR.PATCH OUTPUT_DIRECTORY" >&2
  exit 2
fi
minor=${BASH_REMATCH[1]}
mkdir -p "$output_directory"
output_directory=$(cd "$output_directory" && pwd)

module_directory=$(mktemp -d)
trap 'rm -rf "$module_directory"' EXIT
cd "$module_directory"

# The release's own go.mod fixes the dependencies and the GODEBUG defaults. Only
# its staging modules need other replace directives, as a module has no ./staging.
upstream_go_mod=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$version")
sed -E "s|^([[:space:]]*)([^ ]+) => \./staging/.*|\1\2 => \2 v0.${version#v1.}|" "$upstream_go_mod" >go.mod
go mod edit -module=versions -require="k8s.io/kubernetes@$version"

ldflags='-s -w'
for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
  ldflags+=" -X $package.gitVersion=$version -X $package.gitMajor=1 -X $package.gitMinor=$minor"
done

# The tests' clusters are small, so compile time matters more than run time. The
# standard library keeps its default flags, with which it is already in the cache.
echo "Building kube-apiserver and kube-scheduler $version. This takes several minutes."
CGO_ENABLED=0 GOGC=400 go build -mod=mod -trimpath -buildvcs=false \
  -gcflags='all=-N -l -dwarf=false' -gcflags='std=' -ldflags="$ldflags" \
  -o binaries/ k8s.io/kubernetes/cmd/kube-apiserver k8s.io/kubernetes/cmd/kube-scheduler

# make checks only for kube-apiserver, so that one moves last.
mv binaries/kube-scheduler binaries/kube-apiserver "$output_directory"
