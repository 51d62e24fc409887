#!/usr/bin/env bash
# Runs every fuzz target in turn, since go test takes one at a time.
# A finding lands in the package's testdata: commit it with the mend.
# Before Go 1.27, a bug in go test can fail a target with "context deadline exceeded" just
# as FUZZTIME ends. If it saved no input in testdata, it found nothing: run it again.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

for module in $(chosen_modules); do
	cd "$root/$module"
	go list -f '{{.ImportPath}} {{.Dir}}' "${packages[@]}" >"$work/packages"
	while read -r package dir; do
		for target in $(sed -n 's/^func \(Fuzz[[:alnum:]_]*\)(.*testing\.F).*/\1/p' "$dir"/*_test.go 2>/dev/null); do
			echo "fuzz $package $target"
			check "$target in $package" go test -run '^$' -fuzz "^$target\$" -fuzztime "${FUZZTIME:-30s}" "$package" </dev/null
		done
	done <"$work/packages"
done
finish
