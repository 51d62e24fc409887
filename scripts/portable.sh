#!/usr/bin/env bash
# Tests the root module where int has 32 bits, and compiles it, tests included, for other systems.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

export GOWORK=off CGO_ENABLED=0 RAPID_NOFAILFILE=true

if [[ $(go env GOHOSTARCH) == amd64 && $(go env GOHOSTOS) != darwin ]]; then
	check "tests on 386" env GOARCH=386 go test -count=1 -timeout=20m "${packages[@]}"
else
	echo "Skipped: the tests on 386, which this machine cannot run"
	check "go vet for 386" env GOOS=linux GOARCH=386 go vet "${packages[@]}"
fi

for target in windows/amd64 darwin/arm64 js/wasm wasip1/wasm; do
	echo "build for $target"
	for verb in build vet; do
		check "go $verb for $target" env GOOS="${target%/*}" GOARCH="${target#*/}" go "$verb" "${packages[@]}"
	done
done
finish
