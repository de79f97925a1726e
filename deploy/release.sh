#!/usr/bin/env bash
# Builds an archive for each platform, with the manual, licence notices and checksums, into the folder given (default: dist).
# PLATFORMS narrows them, as in PLATFORMS=linux/amd64. Go stamps the version from git.
set -euo pipefail
mkdir -p "${1:-dist}"
out=$(cd "${1:-dist}" && pwd)
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

all=({linux,darwin,windows}/{amd64,arm64})
for platform in ${PLATFORMS:-${all[*]}}; do
  name="gaprof_${platform/\//_}"
  mkdir "$scratch/$name"
  export CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/}
  go build -trimpath -ldflags=-s -o "$scratch/$name/" ./cmd/gaprof
  deploy/notices.sh ./cmd/gaprof "$scratch/$name/licenses"
  cp -R README.md CHANGELOG.md docs "$scratch/$name/"
  if [[ $platform == windows/* ]]; then
    (cd "$scratch" && rm -f "$out/$name.zip" && zip -qr "$out/$name.zip" "$name")
  else
    tar -C "$scratch" -czf "$out/$name.tar.gz" "$name"
  fi
  echo "$name"
done
cd "$out" && shasum -a 256 gaprof_* >SHA256SUMS
