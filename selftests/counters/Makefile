# SPDX-License-Identifier: GPL-2.0
RUN_ON_stat_test := host arm64
RUN_ON_pmu_test := host arm64
include ../common.mk
