#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tools/vm/run itself: every other guest's verdict is only as good as these.
# shellcheck disable=SC2016,SC2317 source=selftests/install/cases.sh
. "$(dirname "$0")/cases.sh"

"$top/tools/setup" arm64 debug || (($? != 77)) || skip_all "this machine cannot run guests"

# guest STATUS ARGUMENT...: expects that status, and leaves the output in out and err.
guest() {
	local status=0

	"$top/tools/vm/run" "${@:2}" >out 2>err || status=$?
	cat err
	equal "$1" "$status"
}

# faulty STATEMENT: builds a module for the debug guest that does this when it is loaded.
faulty() {
	mkdir -p faulty
	echo 'obj-m := faulty.o' >faulty/Kbuild
	cat >faulty/faulty.c <<-END
		#include <linux/module.h>
		#include <linux/slab.h>

		static char *volatile object;

		int init_module(void)
		{
			$1;
			return 0;
		}

		MODULE_LICENSE("GPL");
	END
	make -s -C "$(make -s -C "$top" GUEST=debug print-KDIR)" M="$PWD/faulty"
	guest 125 --guest debug --share faulty --no-module -- insmod faulty.ko
}

arguments_output_and_status_come_through() {
	local odd=('two  words' "it's" '"$HOME" \ `x`' '' $'new\nline' '*')

	mkdir 'a, b'
	guest 42 --guest arm64 --share 'a, b' -- \
		bash -c 'printf "<%s>" "$@"; pwd >here; echo words >&2; sleep 999 & exit 42' - "${odd[@]}"
	equal "$(printf '<%s>' "${odd[@]}")" "$(<out)"
	equal words "$(tail -n 1 err)"
	equal "$(realpath 'a, b')" "$(<'a, b/here')"
}

a_hang_fails() {
	guest 125 --guest arm64 --timeout 3 -- sleep 999
	contains "$(<err)" "hung"
}

stopping_early_fails() {
	guest 125 --guest arm64 -- bash -c 'echo 1 >/proc/sys/kernel/sysrq; echo b >/proc/sysrq-trigger'
	contains "$(<err)" "without a verdict"
}

a_warning_fails() {
	faulty 'WARN_ON(!object)'
	contains "$(tail -n 1 err)" "WARNING:"
}

a_use_after_free_fails() {
	faulty 'object = kmalloc(8, GFP_KERNEL); kfree(object); *object = 0'
	contains "$(tail -n 1 err)" "BUG: KASAN"
}

sleeping_in_atomic_context_fails() {
	faulty 'preempt_disable(); object = kmalloc(8, GFP_KERNEL); preempt_enable()'
	contains "$(tail -n 1 err)" "BUG: sleeping function"
}

a_leak_fails() {
	faulty 'for (int i = 0; i < 20; i++) object = kmalloc(200, GFP_KERNEL)'
	contains "$(<err)" "unreferenced object"
}

run_cases arguments_output_and_status_come_through a_hang_fails stopping_early_fails \
	a_warning_fails a_use_after_free_fails sleeping_in_atomic_context_fails a_leak_fails
