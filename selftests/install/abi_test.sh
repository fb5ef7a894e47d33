#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What is promised for ever, against the recorded lists. A line of those may never change or go;
# after an addition, run this with ARGS=--record to add its lines.
# shellcheck disable=SC2317 source=selftests/install/cases.sh
. "$(dirname "$0")/cases.sh"

record=${1-}
headers=("$top"/include/uapi/*.h "$top"/include/prof/*.h)

# compare LIST: with standard input.
compare() {
	local recorded=$top/selftests/install/$1

	LC_ALL=C sort -u >now
	test -s now
	[[ $record != --record ]] || LC_ALL=C sort -u -o "$recorded" "$recorded" now
	diff -U0 "$recorded" now
}

compile() {
	gcc -I"$top/include" "${headers[@]/#/-include}" "$@"
}

exported_symbols() {
	local library

	for library in "$build"/lib/*.so.*; do
		nm -D --defined-only "$library" |
			awk -v name="${library##*/}" '$2 != "A" { print name, $3 }'
	done | compare abi-symbols.txt
}

# Anything else could clash with a name in the program that links it.
static_library_has_only_public_names() {
	equal "$(nm -D --defined-only --without-symbol-versions "$build/lib/libprof.so" |
		awk '$2 != "A" { print $3 }' | sort)" \
		"$(nm -g --defined-only "$build/lib/libprof.a" | awk 'NF == 3 { print $3 }' | sort)"
}

# Every field's offset and size. Structures may grow at their end, so their own size is free.
print_fields() {
	compile -g -fno-eliminate-unused-debug-types -c -o types.o -xc /dev/null
	pahole types.o | awk '
		/^struct / { name = $2 ~ /^(pmu)?prof_/ ? $2 : "" }
		name && match($0, /;.*\/\* +[0-9]+ +[0-9]+ \*\/$/) {
			n = split(substr($0, 1, RSTART - 1), word, /[ \t*]+/)
			field = match($0, /\(\*[a-z_]+\)/) ? substr($0, RSTART + 2, RLENGTH - 3) : word[n]
			print name "." field, "offset", $(NF - 2), "size", $(NF - 1)
		}'
}

print_constants() {
	{
		echo 'int main(void) {'
		{
			compile -E -dM -xc /dev/null | awk '$3 ~ /^([0-9(]|_IO)/ && $2 !~ /\(/ { print $2 }'
			compile -E -P -xc /dev/null | grep -oE '\w+'
		} | grep -E '^(PMU)?PROF_' | grep -vE '_(ABI_MINOR|VERSION.*)$' |
			sed 's/.*/__builtin_printf("& %#llx\\n", (unsigned long long)(&));/'
		echo '}'
	} | compile -o constants -xc -
	./constants
}

layout_of_structures_and_constants() {
	print_fields >layout
	print_constants >>layout
	compare abi-layout.txt <layout
}

run_cases exported_symbols static_library_has_only_public_names layout_of_structures_and_constants
