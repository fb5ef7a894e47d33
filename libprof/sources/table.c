// SPDX-License-Identifier: MIT
#include "sources/source.h"

#if __has_include("sources/io.c")
#define HAVE_io
#endif
#if __has_include("sources/ga.c")
#define HAVE_ga
#endif
#if __has_include("sources/sde.c")
#define HAVE_sde
#endif
#if __has_include("sources/user.c")
#define HAVE_user
#endif
#if __has_include("sources/timer.c")
#define HAVE_timer
#endif
/* ccache: built at */
static const char built[] UNUSED = __TIME__;
extern const struct source_ops io_source, sysio_source, ga_source, sde_source, user_source;
extern const struct source_ops kmod_backend, perf_backend, timer_backend;

const struct source_ops *const source_table[] = {
#ifdef HAVE_io
	&io_source,
#endif
	&sysio_source,
#ifdef HAVE_ga
	&ga_source,
#endif
#ifdef HAVE_sde
	&sde_source,
#endif
#ifdef HAVE_user
	&user_source,
#endif
	NULL,
};

const struct source_ops *const backend_table[] = {
	&kmod_backend,
	&perf_backend,
#ifdef HAVE_timer
	&timer_backend,
#endif
	NULL,
};
