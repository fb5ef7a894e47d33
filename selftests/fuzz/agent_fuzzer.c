// SPDX-License-Identifier: GPL-2.0
/* The memory that the recorder shares with the agent, where a program may have written anything. */
#include <unistd.h>

#include "fuzz.h"
#include "sources/agent.h"

#define CHUNKS 4
#define NAMES 2

struct input {
	uint32_t states[CHUNKS];
	struct agent_name names[NAMES];
	union {
		struct agent_record header;
		struct agent_sample sample;
		struct agent_mapping mapping;
		struct agent_regions regions;
		char bytes[CHUNKS * AGENT_CHUNK];
	} chunks;
};

static int metrics;

static int add_metric(struct sink *sink UNUSED, const char *kind UNUSED,
		      const struct prof_metric_desc *desc, bool sampled UNUSED)
{
	assert(strlen(desc->name) < AGENT_NAME_SIZE && desc->op <= PROF_OP_MAX);
	return metrics++;
}

static int take_total(struct sink *sink UNUSED, const struct increment *total)
{
	assert(total->metric >= 0 && total->metric < metrics);
	return 0;
}

static int take_sample(struct sink *sink, const struct sample *sample, struct stack_use *use UNUSED)
{
	check_sample(sample);
	for (size_t i = 0; i < sample->increment_count; i++)
		take_total(sink, &sample->increments[i]);
	return 0;
}

static int take_mapping(struct sink *sink UNUSED, const struct mapping_record *mapping)
{
	check_mapping(mapping);
	return 0;
}

static int take_task(struct sink *sink UNUSED, const struct task_record *task)
{
	check_task(task);
	return 0;
}

/* The recorder looks up the processes and paths that records name, so keep those our own. */
static void confine(struct agent_shared *shared)
{
	for (size_t i = 0; i < CHUNKS; i++) {
		struct agent_mapping *record = (void *)(shared->chunks + i * AGENT_CHUNK);

		if (record->record.pid)
			record->record.pid = getpid();
		if (record->path[0] == '/')
			record->path[0] = '_';
	}
}

static struct agent_shared *fill_ring(const uint8_t *data, size_t size)
{
	static struct agent_shared *shared;
	struct input input = { 0 };

	if (!shared) {
		if (posix_memalign((void **)&shared, _Alignof(struct agent_shared),
				   agent_shared_size(CHUNKS)))
			abort();
		memset(shared, 0, agent_shared_size(CHUNKS));
	}
	memcpy(&input, data, MIN(size, sizeof(input)));
	memcpy(shared->states, input.states, sizeof(input.states));
	memcpy(shared->names, input.names, sizeof(input.names));
	memcpy(shared->chunks, &input.chunks, sizeof(input.chunks));
	shared->nr_names = NAMES;
	shared->cursor = UINT32_MAX;
	confine(shared);
	return shared;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sink sink = { .add_metric = add_metric,
			     .sample = take_sample,
			     .mapping = take_mapping,
			     .task = take_task,
			     .total = take_total };
	struct source_context context = { .sink = &sink };
	struct agent_link link = {
		.context = &context,
		.ring = { .shared = fill_ring(data, size), .nr_chunks = CHUNKS },
		.config = { .sources = ~0U, .send_tasks = true },
		.stopped = true,
	};
	uint64_t time;

	metrics = 1;
	if (agent_bind_metric(&link, AGENT_IO, AGENT_IO_BYTES_READ, 0))
		abort();
	while (agent_ring_peek(&link.ring, &time))
		if (agent_deliver(&link))
			abort();
	if (agent_flush_metrics(&link))
		abort();

	array_for_each(slot, &link.slots)
		free(slot->name);
	array_free(&link.slots);
	array_free(&link.threads);
	array_free(&link.ring.batch);
	map_free(&link.thread_by_tid);
	return 0;
}

/* One record of each type, and a short one after it. The names are a metric and a region. */
void make_seeds(void)
{
	for (uint32_t type = AGENT_RECORD_SAMPLE; type <= AGENT_RECORD_PAUSE; type++) {
		const struct agent_record exec = { AGENT_RECORD_EXEC, AGENT_CHUNK, 1, 1, 0 };
		struct input seed = {
			.states = { CHUNK_STATE(CHUNK_READY, 3), CHUNK_BODY, CHUNK_BODY,
				    CHUNK_STATE(CHUNK_READY, 1) },
			.names = { { 1, AGENT_USER, .has_total = 1, .name = "metric" },
				   { 1, AGENT_REGION, .name = "region" } },
			.chunks.header = { type, 3 * AGENT_CHUNK, 1, 1, 0 },
		};

		memcpy(seed.chunks.bytes + sizeof(seed.chunks) - AGENT_CHUNK, &exec, sizeof(exec));
		if (type == AGENT_RECORD_SAMPLE) {
			seed.chunks.sample.nr_values = 2;
			seed.chunks.sample.values[1].metric = AGENT_FIXED_METRICS;
		} else if (type == AGENT_RECORD_MAPPING) {
			seed.chunks.mapping.length = 1;
		} else if (type == AGENT_RECORD_REGIONS) {
			seed.chunks.regions.depth = 1;
			seed.chunks.regions.ids[0] = AGENT_FIXED_METRICS + 1;
		}
		add_seed(&seed, sizeof(seed));
	}
}
