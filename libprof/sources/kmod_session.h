/* SPDX-License-Identifier: MIT */
/* A session of the module, as a stream of records. The kmod backend and sysio each have one. */
#ifndef SOURCES_KMOD_SESSION_H
#define SOURCES_KMOD_SESSION_H

#include "sources/kmod_advice.h"
#include "sources/kmod_ring.h"
#include "sources/source.h"

/* A record may fill a quarter of the ring, and this makes that the usual limit on a stack. */
#define KMOD_SAMPLING_RING_BYTES (32ULL << 20)

/* The head of a source that uses the module. */
struct kmod_session {
	struct source source;
	struct stream stream; /* its fd is the session */
	struct source_context *context;

	/* Set by the source. The event is an index as kmod_session_add() gave them out. */
	int (*sample)(struct kmod_session *session, struct kmod_sample *decoded,
		      struct stack_use *use);
	int (*slice)(struct kmod_session *session, const struct pmuprof_slice *slice);
	uint64_t slice_ns; /* if sets rotate */

	unsigned int event_count;
	uint64_t stack_bytes; /* the most that a sample can hold; 0 if the session only counts */
	struct kmod_ring ring;
	struct kmod_sample decoded;
	struct kmod_adviser adviser;
	struct pmuprof_stats told; /* the losses that the sink knows of, over all events */
};

static inline struct kmod_session *kmod_session_of(struct source *source)
{
	return container_of(source, struct kmod_session, source);
}

/* -ENOENT if the module is not loaded. @session is zeroed, and must be closed even on failure. */
int kmod_session_open(struct kmod_session *session, struct source_context *context,
		      struct prof_error *err);
void kmod_session_close(struct kmod_session *session);

/* Fails unless a module of @version can serve this library. */
int kmod_check_version(const struct pmuprof_version *version, struct prof_error *err);

/* Opens a ticket with @attr and adds the event, which gets the next index. */
int kmod_session_add(struct kmod_session *session, const char *name, struct perf_event_attr *attr,
		     enum pmuprof_event_kind kind, uint32_t set, struct prof_error *err);

int kmod_session_stats(const struct kmod_session *session, unsigned int event,
		       struct pmuprof_stats *stats);

/* For struct source_ops. */
int kmod_session_start(struct source *source, pid_t pid, struct prof_error *err);
int kmod_session_tick(struct source *source, uint64_t now);
int kmod_session_stop(struct source *source);
int kmod_session_flush(struct source *source);

#endif
