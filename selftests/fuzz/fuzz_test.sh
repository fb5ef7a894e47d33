#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: selftests/fuzz/fuzz_test.sh [TARGET...]
#
# Builds the libFuzzer targets with ASan and UBSan, and runs each from its seeds for FUZZ_SECONDS
# (10) with the random seed FUZZ_SEED (1). An input that fails is kept in build/fuzz/failed; to
# see it fail again, set FUZZ_INPUT to its absolute path and name its target.
set -euo pipefail
top=$(dirname "$(realpath "$0")")
until [[ -e $top/selftests/fuzz/targets.mk || $top == / ]]; do
	top=$(dirname "$top")
done
out=$top/build/fuzz

echo "TAP version 13"
if [[ $top == / ]] || ! command -v clang >/dev/null; then
	printf '1..1\nok 1 fuzz # SKIP needs clang and the sources\n'
	exit
fi
MAKEFLAGS='' make -s -C "$top" -j"${JOBS:-$(nproc)}" -f selftests/fuzz/targets.mk fuzzers >&2
if (($# == 0)); then
	for source in "$top"/selftests/fuzz/*_fuzzer.c; do
		set -- "$@" "$(basename "$source" _fuzzer.c)"
	done
fi

# In memory if it can be: the exports sync what they write.
scratch=$(mktemp -d -p /dev/shm || mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p "$out/failed"
cp "$out"/specimen*.so .
"$out/save_examples" solver hostile
unset DEBUGINFOD_URLS

fuzz() {
	mkdir "$1.corpus" && FUZZ_SEEDS=$1.corpus "$out/$1_fuzzer" &&
		"$out/$1_fuzzer" -seed="${FUZZ_SEED:-1}" -max_total_time="${FUZZ_SECONDS:-10}" \
			-timeout=30 -rss_limit_mb=1024 -artifact_prefix="$out/failed/$1-" \
			"${FUZZ_INPUT:-$1.corpus}"
}

echo "1..$#"
number=0
status=0
for target; do
	number=$((number + 1))
	if fuzz "$target" >log 2>&1; then
		sed -n 's/^#\([0-9]*\)\tDONE *cov: \([0-9]*\).*/# \1 inputs reached \2 edges/p' log
		echo "ok $number $target"
	else
		grep -v '^#[0-9]' log | tail -n 60 | sed 's/^/# /'
		echo "not ok $number $target"
		status=1
	fi
done
exit $status
