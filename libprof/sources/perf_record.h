/* SPDX-License-Identifier: MIT */
/*
 * The one decoder of perf_event's records, for EVENT_SAMPLE_TYPE. A record is 8-byte aligned and
 * as long as its header says; nothing else about it is trusted. Failure is -EBADMSG.
 */
#ifndef SOURCES_PERF_RECORD_H
#define SOURCES_PERF_RECORD_H

#include <linux/perf_event.h>

#include "sources/sample.h"

/* What sample_id_all appends to every record but a sample. */
struct perf_trailer {
	uint32_t pid, tid;
	uint64_t time;
	uint64_t id;
};

#define PERF_RECORD_SMALLEST (sizeof(struct perf_event_header) + sizeof(struct perf_trailer))

struct perf_sample {
	struct sample sample; /* all but the increments; it points into the record and to @stack */
	struct stack_chunk stack;
	uint64_t id;
	uint64_t period;
};

/* Where the time is in a record of at least PERF_RECORD_SMALLEST bytes. */
size_t perf_time_offset(const struct perf_event_header *record);

int perf_decode_sample(const struct perf_event_header *record, struct perf_sample *out);
int perf_decode_mapping(const struct perf_event_header *record, struct mapping_record *out);
/* For PERF_RECORD_FORK, EXIT, COMM and SWITCH. */
int perf_decode_task(const struct perf_event_header *record, struct task_record *out);
int perf_decode_lost(const struct perf_event_header *record, uint64_t *count);

#endif
