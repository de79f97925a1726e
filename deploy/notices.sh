#!/usr/bin/env bash
# Usage: deploy/notices.sh PACKAGE FOLDER
# Copies the licence notices of everything that is linked into PACKAGE to FOLDER: Go's own, each module's, and those of
# the code and assets that a module has vendored. Run it with the GOOS, GOARCH and CGO_ENABLED of the build.
set -euo pipefail
package=${1:?name a package} out=${2:?name a folder}

# notices lists the notices below the current folder. Test data is not linked, so its notices are left out.
notices() {
  find . -type d \( -name testdata -o -name node_modules -o -name '.?*' \) -prune -o -type f ! -name '*.go' ! -name '*.sh' \
    \( -iname '*licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'patents*' -o -iname 'authors*' \) -print
}

# copy FROM TO copies the files that standard input names. Those of the module cache are read-only, and the copies are not.
copy() {
  while IFS= read -r file; do
    mkdir -p "$(dirname "$2/$file")"
    install -m 644 "$1/$file" "$2/$file"
  done
}

goroot=$(go env GOROOT)
printf '%s\n' LICENSE PATENTS | copy "$goroot" "$out/go"
(cd "$goroot/src/vendor" && notices) | copy "$goroot/src/vendor" "$out/go/vendor"
main=$(go list -f '{{.Module.Dir}}' "$package")
(cd "$main" && notices) | copy "$main" "$out/gaprof"

cat >"$out/README.txt" <<TEXT
This program contains Go $(go env GOVERSION | cut -c3-) and the modules below, all unchanged. Their notices are in the folders of the same names.
The source of Go is at https://go.dev/dl, and "go mod download MODULE@VERSION" fetches that of a module.

TEXT
modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' "$package" | sort -u)
while read -r module version folder; do
  [ -n "$module" ] || continue
  found=$(cd "$folder" && notices)
  if ! grep -qiE '^\./[^/]*(licen[cs]e|copying)[^/]*$' <<<"$found"; then
    echo "$module has no licence file, so it cannot be distributed" >&2
    exit 1
  fi
  copy "$folder" "$out/$module" <<<"$found"
  echo "$module@$version" >>"$out/README.txt"
done <<<"$modules"

# This package embeds a list whose licence is not its module's, and has no file for it.
if go list -deps "$package" | grep -x golang.org/x/net/publicsuffix >/dev/null; then
  cat >>"$out/README.txt" <<'TEXT'

golang.org/x/net contains the Public Suffix List, whose source is at https://publicsuffix.org/list. It is subject to the
Mozilla Public License 2.0, which is at https://mozilla.org/MPL/2.0.
TEXT
fi
