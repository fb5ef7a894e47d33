// SPDX-License-Identifier: MIT
#include "record/streams.h"

#include <errno.h>

static void sift_down(struct ready_stream *heap, size_t count, size_t at)
{
	struct ready_stream moved = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && heap[child + 1].time < heap[child].time)
			child++;
		if (heap[child].time >= moved.time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

static bool is_due(struct ready_stream *entry, uint64_t horizon)
{
	return entry->stream->peek(entry->stream, &entry->time) && entry->time <= horizon;
}

static void release(struct stream *stream)
{
	if (stream->release)
		stream->release(stream);
}

static int release_held(struct stream_merge *merge, const struct source_context *context)
{
	int ret = merge->before_release(merge);

	array_for_each(stream, &context->streams)
		release(*stream);
	return ret;
}

int merge_streams(struct stream_merge *merge, const struct source_context *context,
		  uint64_t horizon)
{
	struct ready_stream *heap;
	size_t count = 0, held = 0;
	int ret = 0;

	if (!array_reserve(&merge->heap, context->streams.count))
		return -ENOMEM;
	heap = merge->heap.items;
	array_for_each(stream, &context->streams) {
		heap[count].stream = *stream;
		count += is_due(&heap[count], horizon);
	}
	for (size_t at = count / 2; at--;)
		sift_down(heap, count, at);

	while (count && ret >= 0) {
		ret = heap->stream->deliver(heap->stream, context->sink);
		if (!merge->before_release)
			release(heap->stream);
		else if (ret >= 0 && ++held % merge->hold == 0)
			ret = release_held(merge, context);
		if (!is_due(heap, horizon))
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	if (merge->before_release) {
		int released = release_held(merge, context);

		ret = ret < 0 ? ret : released;
	}
	return MIN(ret, 0);
}
