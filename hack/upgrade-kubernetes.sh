#!/usr/bin/env bash
# Moves k8s.io/kubernetes and all its staging modules to one release. Kubernetes
# requires those at v0.0.0, so each needs a replace directive here.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-}
if [[ ! $version =~ ^v1\.[0-9]+\.[0-9]+(-[a-z]+\.[0-9]+)?$ ]]; then
  echo "usage: make upgrade-kubernetes VERSION=v1.MINOR.PATCH" >&2
  exit 2
fi
staging_version=v0.${version#v1.}

backup=$(mktemp -d)
cp go.mod go.sum "$backup"
finish() {
  if (($? != 0)); then
    cp "$backup"/go.{mod,sum} .
    echo "The upgrade failed. go.mod and go.sum are unchanged." >&2
  fi
  rm -rf "$backup"
}
trap finish EXIT

# The set of staging modules changes between releases, so each names its own.
staging_modules() {
  local go_mod
  go_mod=$(go list -m -f '{{.GoMod}}' "$1") || return
  awk '$2 == "=>" && $3 ~ /^\.\/staging\// { print $1 }' "$go_mod"
}
old_modules=$(staging_modules k8s.io/kubernetes)
new_modules=$(staging_modules "k8s.io/kubernetes@$version")

edits=("-require=k8s.io/kubernetes@$version")
for module in $old_modules; do
  grep -Fqx "$module" <<<"$new_modules" || edits+=("-dropreplace=$module")
done
for module in $new_modules; do
  edits+=("-replace=$module=$module@$staging_version")
done
go mod edit "${edits[@]}"
go mod tidy

# The replace directives decide, but scanners read the requirements.
for module in $new_modules; do
  if grep -Eq "^(require)?[[:space:]]+$module v" go.mod; then
    go mod edit "-require=$module@$staging_version"
  fi
done
go mod tidy

echo "go.mod is at Kubernetes $version. Now run: make test conformance"
