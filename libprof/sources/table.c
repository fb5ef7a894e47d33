// SPDX-License-Identifier: MIT
#include "sources/source.h"

extern const struct source_ops io_source, sysio_source, ga_source, sde_source, user_source;
extern const struct source_ops kmod_backend, perf_backend, timer_backend;

const struct source_ops *const source_table[] = {
#if __has_include("sources/io.c")
	&io_source,
#endif
#if __has_include("sources/sysio.c")
	&sysio_source,
#endif
#if __has_include("sources/ga.c")
	&ga_source,
#endif
#if __has_include("sources/sde.c")
	&sde_source,
#endif
#if __has_include("sources/user.c")
	&user_source,
#endif
	NULL,
};

const struct source_ops *const backend_table[] = {
#if __has_include("sources/kmod.c")
	&kmod_backend,
#endif
#if __has_include("sources/perf.c")
	&perf_backend,
#endif
#if __has_include("sources/timer.c")
	&timer_backend,
#endif
	NULL,
};
