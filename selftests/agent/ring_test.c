// SPDX-License-Identifier: GPL-2.0
/* The agent's writer and the recorder's reader, in one process. */
#include <pthread.h>

#include "agent/agent.h"
#include "common.h"
#include "sources/agent.h"

#define RING_BYTES (64 << 10)
#define WRITERS 3
#define RECORDS 20000

extern const struct source_ops io_source;

/* What the writer needs of the rest of the agent. */
struct agent agent;
AGENT_TLS struct agent_thread agent_self;

void agent_thread_adopt(void)
{
	agent_self.tid = gettid();
}

FIXTURE(ring)
{
	struct sink sink;
	struct source_context context;
	struct source *source;
	uint64_t delivered, lost, torn;
	int metrics;
};

#define fixture_of(pointer) container_of(pointer, FIXTURE_DATA(ring), sink)

static int add_metric(struct sink *sink, const char *kind, const struct prof_metric_desc *desc,
		      bool sampled)
{
	return fixture_of(sink)->metrics++;
}

static int take_sample(struct sink *sink, const struct sample *sample, struct stack_use *use)
{
	const unsigned char *bytes = sample->chunk_count ? sample->chunks->bytes : NULL;

	for (size_t i = 0; bytes && i < sample->chunks->size; i++)
		fixture_of(sink)->torn += bytes[i] != (unsigned char)sample->chunks->size;
	for (size_t i = 0; i < sample->increment_count; i++)
		if (sample->increments[i].metric >= fixture_of(sink)->metrics)
			abort();
	fixture_of(sink)->delivered += !(sample->flags & SAMPLE_UNSAMPLED);
	return 0;
}

static int take_loss(struct sink *sink, enum loss loss, uint64_t count)
{
	fixture_of(sink)->lost += loss == LOSS_SAMPLES ? count : 0;
	return 0;
}

static int ignore(void)
{
	return 0;
}

FIXTURE_SETUP(ring)
{
	struct event event = { .period = 1 };
	struct event_list events = { .events = { &event, 1, 1 } };

	self->sink = (struct sink){ .add_metric = add_metric,
				    .sample = take_sample,
				    .loss = take_loss,
				    .mapping = (void *)ignore,
				    .task = (void *)ignore,
				    .total = (void *)ignore,
				    .note = (void *)ignore };
	self->context.sink = &self->sink;
	self->context.opts.ring_bytes = RING_BYTES;
	setenv(AGENT_ENV_PATH, text_of("%s/../../lib/pmuprof/" AGENT_LIBRARY, test_directory()), 1);
	ASSERT_EQ(0, io_source.open(&self->context, &events, &self->source, NULL));
	ASSERT_EQ(0, io_source.start(self->source, getpid(), NULL));
	agent.shared = self->context.agent->ring.shared;
	agent.config = agent.shared->config;
	agent.pid = getpid();
	agent_tally(AGENT_ATTACHED);
}

FIXTURE_TEARDOWN(ring)
{
	io_source.close(self->source);
	array_for_each(setting, &self->context.environment)
		free(*setting);
	array_free(&self->context.environment);
	array_free(&self->context.streams);
}

static struct agent_sample *begin_sample(size_t stack_size)
{
	struct agent_sample *sample =
		ring_reserve(AGENT_RECORD_SAMPLE, sizeof(*sample) + stack_size);

	if (!sample) {
		agent_tally(AGENT_LOST_SAMPLES);
		return NULL;
	}
	memset(&sample->record + 1, 0, sizeof(*sample) - sizeof(sample->record));
	sample->nr_values = 1;
	memset(sample->stack, (int)stack_size, stack_size);
	return sample;
}

static void send_sample(size_t stack_size)
{
	struct agent_sample *sample = begin_sample(stack_size);

	if (sample)
		ring_commit(sample);
}

static int drain(FIXTURE_DATA(ring) * self)
{
	struct stream *stream = self->context.streams.items[0];
	uint64_t time, horizon = now_ns();
	int ret = 0;

	while (!ret && stream->peek(stream, &time) && time <= horizon)
		ret = stream->deliver(stream, &self->sink);
	return ret;
}

static int finish(FIXTURE_DATA(ring) * self)
{
	return io_source.stop(self->source) ?: drain(self) ?: io_source.flush(self->source);
}

static void *write_many(void *done)
{
	uint64_t random = gettid();

	for (int i = 0; i < RECORDS; i++) {
		send_sample(random_below(&random, 3000));
		if (i % 16 == 0)
			sched_yield();
	}
	__atomic_fetch_add((int *)done, 1, __ATOMIC_RELEASE);
	return NULL;
}

TEST_F(ring, every_record_of_racing_writers_is_whole_or_lost)
{
	pthread_t writers[WRITERS];
	int done = 0;

	for (int i = 0; i < WRITERS; i++)
		ASSERT_EQ(0, pthread_create(&writers[i], NULL, write_many, &done));
	while (__atomic_load_n(&done, __ATOMIC_ACQUIRE) < WRITERS) {
		ASSERT_EQ(0, drain(self));
		sched_yield();
	}
	for (int i = 0; i < WRITERS; i++)
		pthread_join(writers[i], NULL);
	ASSERT_EQ(0, finish(self));
	EXPECT_GT(self->delivered, 0);
	EXPECT_EQ(0, self->torn);
	EXPECT_EQ(WRITERS * RECORDS, self->delivered + self->lost);
}

TEST_F(ring, an_unfinished_record_holds_up_no_other)
{
	struct agent_sample *slow = begin_sample(2000);

	ASSERT_NE(NULL, begin_sample(2000)); /* its writer dies */
	send_sample(100);
	ASSERT_NE(NULL, ring_reopen(ring_position(slow) + 10)); /* and so does this one */
	for (int i = 0; i < 1000; i++) {
		send_sample(5000);
		ASSERT_EQ(0, drain(self));
	}
	EXPECT_EQ(1000, self->delivered);
	ring_commit(slow);
	ASSERT_EQ(0, finish(self));
	EXPECT_EQ(1001, self->delivered);
	EXPECT_EQ(0, self->torn);
	EXPECT_EQ(2, self->lost);
}

TEST_F(ring, a_time_to_come_holds_up_nothing)
{
	struct agent_sample *sample = begin_sample(0);

	sample->record.time = UINT64_MAX;
	ring_commit(sample);
	ASSERT_EQ(0, drain(self) ?: finish(self));
	EXPECT_EQ(1, self->delivered);
}

static void scribble(void *area, size_t size, uint64_t *random)
{
	uint64_t bits = random_next(random);

	/* Small numbers get past more checks. */
	((uint32_t *)area)[random_below(random, size / 4)] = bits >> 32 >> bits % 32;
}

TEST_F(ring, scribbles_harm_only_the_records)
{
	struct agent_shared *shared = agent.shared;
	size_t states = RING_BYTES / AGENT_CHUNK * sizeof(*shared->states);
	uint64_t random = 1;

	for (int round = 0; round < 5000; round++) {
		for (int i = 0; i < 4; i++)
			send_sample(random_below(&random, 1000));
		for (int i = 0; i < 4; i++) {
			scribble(shared->chunks + random_below(&random, 8) * AGENT_CHUNK, 64,
				 &random);
			scribble(shared->names, 4 * sizeof(*shared->names), &random);
		}
		scribble(shared, offsetof(struct agent_shared, shards), &random);
		scribble(shared->states, states, &random);
		ASSERT_EQ(0, drain(self));
		if (round % 10 == 0)
			memset(shared->states, 0, states);
	}
	EXPECT_EQ(0, finish(self));
	EXPECT_GT(self->delivered, 1000);
	EXPECT_GT(self->context.agent->ring.damaged, 1000);
}

TEST_HARNESS_MAIN
