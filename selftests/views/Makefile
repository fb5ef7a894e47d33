# SPDX-License-Identifier: GPL-2.0
include ../common.mk

$(addprefix $(OUTPUT)/,report_test diff_test merge_test): $(OUTPUT)/obj/made.o
