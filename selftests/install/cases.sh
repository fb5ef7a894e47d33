# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests in shell. A case is a function that runs in a subshell, in $scratch, and fails with
# the first command that does.

here=$(realpath "$(dirname "$0")")
# shellcheck source=/dev/null
. "$here/../kselftest/ktap_helpers.sh"

build=$(realpath "$here/../..")
top=$(dirname "$build")
scratch=$(mktemp -d -t pmuprof-test.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
unset LD_PRELOAD MAKEFLAGS

skip_all() {
	ktap_print_header
	ktap_skip_all "$1"
	exit "$KSFT_SKIP"
}

[[ -e $top/tools/setup ]] || skip_all "needs the source tree"

# contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] || { echo "no '$2' in: $1" && false; }
}

# equal EXPECTED SEEN
equal() {
	[[ $1 == "$2" ]] || { echo "expected '$1', not '$2'" && false; }
}

run_cases() {
	local name

	ktap_print_header
	ktap_set_plan $#
	for name; do
		(
			set -eEo pipefail
			trap 'echo "$name: failed at line $LINENO: $BASH_COMMAND"' ERR
			cd "$scratch"
			"$name"
		) >"$scratch/.log" 2>&1
		# As a condition, the subshell would ignore set -e.
		# shellcheck disable=SC2181
		if (($?)); then
			tail -n 60 "$scratch/.log" | sed 's/^/# /'
			ktap_test_fail "$name"
		else
			ktap_test_pass "$name"
		fi
	done
	ktap_finished
}
