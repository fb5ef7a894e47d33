# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034
# Shared by the scripts that set up, boot and test.

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
CACHE=${PMUPROF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pmuprof}
PATH=$PATH:/usr/sbin:/sbin

# The exit status for "this machine cannot do that", as opposed to "that failed".
UNAVAILABLE=77

say() {
	printf '%s: %s\n' "${0#"$TOP"/}" "$*" >&2
}

die() {
	say "$@"
	exit "${FAILURE:-1}"
}

# Prints the comment that follows the calling script's licence line.
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$0"
}

# packages GROUP...: the groups' Debian packages, one a line.
packages() {
	find "$TOP"/{libprof,selftests,tools} -name packages.txt -exec cat {} + 2>/dev/null |
		awk -v groups=" $* " 'index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' |
		LC_ALL=C sort -u
}

# guest_dir NAME: where a guest is cached. The path holds a digest of what the guest is made
# from, so checkouts that disagree about that never share or overwrite one.
guest_dir() {
	local revision=1 digest

	digest=$({
		echo "$revision"
		case $1 in
		arm64) packages libs arm64 ;;
		debug) grep '^CONFIG' "$TOP/tools/vm/debug.config" ;;
		esac
	} | sha256sum)
	echo "$CACHE/guests/$1-${digest:0:8}"
}
