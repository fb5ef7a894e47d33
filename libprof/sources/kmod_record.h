/* SPDX-License-Identifier: MIT */
/* The one decoder of the module's records. It trusts nothing in them. */
#ifndef SOURCES_KMOD_RECORD_H
#define SOURCES_KMOD_RECORD_H

#include <uapi/pmuprof.h>

#include "base/array.h"
#include "sources/sample.h"

/* All zeros at first. It is reused from one record to the next. */
struct kmod_sample {
	const struct pmuprof_sample *raw;
	struct sample sample; /* with no increments */
	ARRAY(struct stack_chunk) chunks;
};

/* The record at the start of @size aligned bytes, or NULL if they hold no whole record. */
const struct pmuprof_record *kmod_record_at(const void *bytes, uint64_t size);

/* These take what kmod_record_at() returned. The results point into it. */
int kmod_decode_sample(const struct pmuprof_record *record, struct kmod_sample *decoded);
const struct pmuprof_slice *kmod_decode_slice(const struct pmuprof_record *record);

static inline const struct pmuprof_count *kmod_slice_count(const struct pmuprof_slice *slice,
							   size_t index)
{
	return (const void *)((const char *)slice + slice->record.fixed_size +
			      index * slice->count_size);
}

#endif
