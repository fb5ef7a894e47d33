// SPDX-License-Identifier: MIT
#include "sources/source.h"

extern const struct source_ops io_source, sysio_source, ga_source, sde_source, user_source;
extern const struct source_ops kmod_backend, perf_backend, timer_backend;

const struct source_ops *const source_table[] = {
	&io_source, &sysio_source, &ga_source, &sde_source, &user_source, NULL,
};

const struct source_ops *const backend_table[] = {
	&kmod_backend,
	&perf_backend,
	&timer_backend,
	NULL,
};
