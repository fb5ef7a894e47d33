/* SPDX-License-Identifier: MIT */
/* Takes whole stacks from a program by ptrace, for the unwinder's benchmark and tests. */
#ifndef BENCH_TRACEE_H
#define BENCH_TRACEE_H

#include <sys/types.h>

#include "sources/source.h"
#include "space/space.h"
#include "unwind/remote.h"
#include "unwind/unwind.h"

struct capture {
	struct sample sample;
	struct stack_chunk chunk;
};

struct tracee {
	pid_t pid;
	struct space *space;
	struct sink sink;
	ARRAY(struct capture *) captures;
	char *buffer;
};

/* With no program yet. */
int tracee_init(struct tracee *tracee);
/* Starts @argv with its output discarded, and returns with it traced and stopped at its exec. */
int tracee_start(struct tracee *tracee, char *const argv[]);
/* Kills it if it still runs. */
void tracee_release(struct tracee *tracee);

int tracee_read_mappings(struct tracee *tracee);
int tracee_read_regs(pid_t tid, struct regs *regs);
/* Of a stopped thread, up to @most bytes of stack. They last until the next call. */
int tracee_capture(struct tracee *tracee, pid_t tid, size_t most, struct capture *capture);

/* Lets it run, and keeps a stack of each thread every @period_us until it exits or has @count. */
int tracee_record(struct tracee *tracee, size_t count, unsigned int period_us);

/* The pcs that plain libunwind finds, leaf first; none if it needed the red zone. */
size_t tracee_backtrace(const struct tracee *tracee, struct remote *remote,
			const struct sample *sample, uint64_t *pcs, size_t max);
/* Whether frame @level of @path is at the run-time @address. */
bool tracee_frame_is(const struct tracee *tracee, const struct sample *sample,
		     const struct call_path *path, size_t level, uint64_t address);

#endif
