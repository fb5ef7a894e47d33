/* SPDX-License-Identifier: MIT */
#ifndef RECORD_STREAMS_H
#define RECORD_STREAMS_H

#include "sources/source.h"

/* Working memory. All zeros to begin with; array_free(&merge->heap) at the end. */
struct stream_merge {
	ARRAY(struct ready_stream {
		uint64_t time;
		struct stream *stream;
	})
	heap;
	/*
	 * If not NULL, up to @hold records stay in their rings after delivery, and this is called
	 * before they go.
	 */
	int (*before_release)(struct stream_merge *merge);
	size_t hold;
};

/*
 * Delivers the records of all streams in the order of their times, up to @horizon.
 *
 * Read @horizon from the clock before the call. A record that another depends on, as a sample does
 * on its mapping, was complete before that one took its time; so up to @horizon none is missed.
 */
int merge_streams(struct stream_merge *merge, const struct source_context *context,
		  uint64_t horizon);

#endif
