#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make install and uninstall. The installed tree is moved before use, and the checkout is hidden.
# shellcheck disable=SC2016,SC2317 source=selftests/install/cases.sh
. "$(dirname "$0")/cases.sh"

staged="$scratch/staging area"
prefix=$scratch/opt
libdir=$prefix/lib/multiarch
profctl=$prefix/bin/profctl

make_staged() {
	make -s -C "$top" DESTDIR="$staged" prefix="$prefix" libdir="$libdir" "$@"
}

commands() {
	"$profctl" --help | sed -nE 's/^  ([a-z]+) .*/\1/p'
}

installs_under_destdir_only() {
	make_staged install
	test ! -e "$prefix"
	cp -a "$staged$prefix" "$prefix"
	equal "" "$(find "$prefix" -xtype l -o -lname '/*' -o ! -type l -perm /022)"
	contains "$(readelf -d "$libdir/libprof.so")" 'soname: [libprof.so.1]'
	contains "$(nm -D "$libdir/libprof.so")" 'prof_version@@LIBPROF_1'
}

uninstall_removes_just_that() {
	touch "$staged$libdir/libother.so"
	make_staged uninstall
	equal "$staged$libdir/libother.so" "$(find "$staged" ! -type d)"
}

finds_its_agent_with_the_checkout_gone() {
	local hidden=(unshare -rm sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$top")

	# Without namespaces, the agent's path below is the proof.
	"${hidden[@]}" true || hidden=()
	"${hidden[@]}" "$profctl" record --backend timer -e cputime,io -- cat /proc/self/maps >maps
	contains "$(<maps)" "$prefix/lib/"
	equal "" "$(grep -F "$top/build" maps || true)"
	contains "$("$profctl" export --format folded -m io.bytes_read)" read
}

headers_stand_alone_in_c_and_cxx() {
	local header

	for header in "$prefix"/include/{prof/*,pmuprof}.h; do
		gcc -std=c11 -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" -xc "$header"
		g++ -Wall -Wextra -Werror -fsyntax-only -I"$prefix/include" -xc++ "$header"
	done
}

a_program_links_by_pkg_config() {
	local flags

	cat >user.c <<-'END'
		#include <prof/record.h>
		#include <stdio.h>

		int main(int argc, char **argv)
		{
			struct prof_record_opts opts = { .size = sizeof(opts), .backend = "timer" };
			struct prof_recorder *recorder;
			struct prof_error err;

			if (prof_recorder_new(&opts, &recorder, &err) ||
			    prof_recorder_launch(recorder, argv + 1, &err))
				return puts(err.message), 1;
			while (prof_recorder_poll(recorder, -1, &err) > 0)
				;
			return printf("version %s\n", prof_version()) < 0;
		}
	END
	export PKG_CONFIG_PATH=$libdir/pkgconfig
	read -ra flags < <(pkg-config --cflags --libs libprof)
	gcc -o shared user.c "${flags[@]}"
	equal "version $(pkg-config --modversion libprof)" "$(LD_LIBRARY_PATH=$libdir ./shared true)"

	read -ra flags < <(pkg-config --static --cflags --libs libprof)
	gcc -o "$prefix/bin/static" user.c "${flags[@]/#-lprof/-l:libprof.a}"
	contains "$("$prefix/bin/static" true)" version
	gcc -static -o "$prefix/bin/static" user.c "${flags[@]}"
	contains "$("$prefix/bin/static" true)" version
}

every_option_has_a_manual_entry_and_completes() {
	local command page option options

	# shellcheck source=/dev/null
	. "$prefix/share/bash-completion/completions/profctl"
	contains "$(commands)" record
	for command in $(commands); do
		page=$(MANWIDTH=500 LC_ALL=C man --warnings -M "$prefix/share/man" "profctl-$command" 2>err)
		equal "" "$(<err)"
		contains "$page" "profctl $command"
		options=$("$profctl" "$command" --help | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
		test -n "$options"
		for option in $options; do
			contains "$page" "$option"
			contains " $(completions "$command" "$option") " " $option "
		done
	done
}

completions() {
	# shellcheck disable=SC2034
	local COMP_WORDS=("$profctl" "$@") COMP_CWORD=$# COMPREPLY

	set +eo pipefail
	trap - ERR
	_profctl "$profctl" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

commands_and_values_complete() {
	# shellcheck source=/dev/null
	. "$prefix/share/bash-completion/completions/profctl"
	equal "record report" "$(completions re)"
	equal "folded flat" "$(completions export --format f)"
	equal "top-down" "$(completions report --view t)"
	equal "kmod" "$(completions record --backend k)"
	equal "cputime" "$(completions record -e cput)"
	equal "top-down bottom-up flat modules" "$(completions report -v '')"
	equal "folded flat" "$(completions export -f f)"
	equal "top-down flat" "$(completions diff --view '')"
	equal "top-down bottom-up flat modules" "$(completions report --view =)"
	equal "flat" "$(completions report --view = f)"
	equal "total self both" "$(completions report --scope '')"
	equal "cputime,page-faults" "$(completions record -e cputime,page-f)"
	equal "" "$(completions record -o '')"
}

a_space_in_the_checkout_stops_only_module_and_tests() {
	local checkout="$scratch/my checkout" goal

	mkdir "$checkout"
	ln -s "$top"/{Makefile,Kbuild,include,kmod,libprof,tools} "$checkout"
	make -s -C "$checkout" build/obj/libprof/base/build_id.o
	for goal in module check; do
		contains "$(make -s -C "$checkout" KDIR=headers "$goal" 2>&1)" 'that path has a space'
	done
}

run_cases installs_under_destdir_only uninstall_removes_just_that \
	finds_its_agent_with_the_checkout_gone headers_stand_alone_in_c_and_cxx \
	a_program_links_by_pkg_config every_option_has_a_manual_entry_and_completes \
	commands_and_values_complete a_space_in_the_checkout_stops_only_module_and_tests
