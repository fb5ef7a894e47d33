# SPDX-License-Identifier: GPL-2.0
TEST_PROGS := install_test.sh
TEST_FILES := cases.sh

RUN_ON_doctor_test := host
NO_ASAN := $(TEST_PROGS)

include ../common.mk
