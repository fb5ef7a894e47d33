# SPDX-License-Identifier: GPL-2.0
TEST_PROGS := abi_test.sh deb_test.sh guest_test.sh install_test.sh
TEST_FILES := abi-layout.txt abi-symbols.txt cases.sh

RUN_ON_deb_test.sh := deep-host
RUN_ON_guest_test.sh := deep-host
RUN_ON_doctor_test := host arm64
NO_ASAN := $(TEST_PROGS)

include ../common.mk
