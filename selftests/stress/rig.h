/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sessions driven straight through the module's ABI, for tests that may crash a kernel. Most of
 * their verdict is the guest's: a warning, a hang, a leak or a module left in use fails the run.
 */
#ifndef STRESS_RIG_H
#define STRESS_RIG_H

#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/util.h"
#include "lib/paths.h"
#include "lib/run.h"
#include "lib/spin.h"
#include "sources/kmod_ring.h"

#define RIG_RING_BYTES (256 * 1024)
#define RIG_TIMEOUT_S 1500

struct rig {
	int fd;
	struct kmod_ring ring;
	uint64_t samples;	    /* read from the ring so far */
	uint64_t threads;	    /* whose last slice was read */
	struct pmuprof_stats total; /* over all events, after rig_stop() */
};

/* The debug kernel would do nothing but sample and rotate at the periods that suit the others. */
static inline int slowness(void)
{
	return strcmp(getenv("PMUPROF_GUEST") ?: "", "debug") ? 1 : 6;
}

/* profctl on the module, up to the program's name. */
static inline const char *record_command(void)
{
	return text_of("profctl record --backend kmod --no-inline -e cputime@%dms --", slowness());
}

/* A software event that samples registers and stack. @pid 0 is the calling thread. */
int open_ticket(pid_t pid, uint64_t config, uint64_t period);

/*
 * Follows @pid with a clock that is always on and two rotating sets. These return 0 or -errno,
 * and the rig must be closed even after a failure.
 */
int rig_start(struct rig *rig, pid_t pid, uint32_t flags);
int rig_drain(struct rig *rig);
/* -EPROTO unless every sample produced was delivered, lost or thinned. */
int rig_stop(struct rig *rig);
void rig_close(struct rig *rig);

/* Works until the rig, which follows the caller, has one more sample. -ETIME if none comes. */
int rig_await_sample(struct rig *rig);
/* A whole session on the caller, from open to close. */
int record_self(void);

int load_module(void);
int unload_module(void);

int write_file(const char *path, const char *text);

/* Returns the seed: $SEED, or a fixed one. */
uint64_t stress_begin(void);

/* Declares a fixture that skips outside a guest and has a seeded self->random. */
#define GUEST_FIXTURE(name)                                                            \
	FIXTURE(name)                                                                  \
	{                                                                              \
		uint64_t random;                                                       \
	};                                                                             \
	FIXTURE_SETUP(name)                                                            \
	{                                                                              \
		if (!getenv("PMUPROF_GUEST"))                                          \
			SKIP(return, "may crash a kernel, so it runs only in guests"); \
		self->random = stress_begin();                                         \
	}                                                                              \
	FIXTURE_TEARDOWN(name)                                                         \
	{                                                                              \
	}

#define STRESS(fixture, name) TEST_F_TIMEOUT(fixture, name, RIG_TIMEOUT_S)

#endif
