// SPDX-License-Identifier: MIT
/* The life of a recording. */
#include "record/recorder.h"

#include <signal.h>

#include "base/error.h"
#include "base/sized.h"
#include "model/profile.h"
#include "record/describe.h"
#include "record/readers.h"
#include "record/tally.h"
#include "space/space.h"
#include "symbols/symbols.h"

#define KNOWN_FLAGS                                                            \
	(PROF_RECORD_COUNT_ONLY | PROF_RECORD_PER_THREAD | PROF_RECORD_TRACE | \
	 PROF_RECORD_PAUSED | PROF_RECORD_NO_INLINE)

/* Soon enough to open a mapped file before it is deleted, and for rings that cannot wake us. */
#define DRAIN_INTERVAL_NS (10 * NS_PER_MS)
/* How long the last records of a thread or mapping may trail its end. */
#define STRAGGLER_NS (500 * NS_PER_MS)

static int create_stages(struct prof_recorder *recorder)
{
	struct prof_record_opts *opts = &recorder->context.opts;
	bool no_inline = opts->flags & PROF_RECORD_NO_INLINE;

	recorder->space = space_create();
	if (!recorder->space || prof_profile_new(&recorder->profile) || tally_new(&recorder->tally))
		return -ENOMEM;
	if (opts->debug_dirs && space_set_debug_dirs(recorder->space, opts->debug_dirs))
		return -ENOMEM;
	opts->debug_dirs = NULL;
	recorder->unwinder = unwinder_create(recorder->space);
	recorder->symbolizer = symbolizer_create(recorder->space, recorder->profile,
						 no_inline ? SYMBOLIZE_FUNCTIONS_ONLY : 0);
	recorder->tasks = (struct tasks){
		.profile = recorder->profile,
		.space = recorder->space,
		.tally = recorder->tally,
		.start_paused = opts->flags & PROF_RECORD_PAUSED,
	};
	return recorder->unwinder && recorder->symbolizer ? 0 : -ENOMEM;
}

int prof_recorder_new(const struct prof_record_opts *opts, struct prof_recorder **out,
		      struct prof_error *err)
{
	struct prof_recorder *recorder = calloc(1, sizeof(*recorder));
	struct prof_record_opts *ours;
	int ret;

	*out = NULL;
	if (!recorder)
		return fail_nomem(err);
	ours = &recorder->context.opts;
	recorder->target = TARGET_INIT;
	recorder_init_sink(recorder);
	ret = sized_copy_in(ours, sizeof(*ours), opts, err);
	if (!ret)
		ret = recorder_choose_backend(recorder, ours->backend, err);
	/* The caller's string may not last. */
	ours->backend = recorder->backend ? recorder->backend->name : NULL;
	if (!ret && ours->flags & ~(uint64_t)KNOWN_FLAGS)
		ret = fail(err, -EINVAL, "a flag needs a newer libprof than %s", prof_version());
	if (!ret && MAX(ours->ring_bytes, ours->stack_bytes) > 1ULL << 31)
		ret = fail(err, -EINVAL, "a ring or a stack copy can be 2 GiB at most");
	if (!ret && ours->readers > MOST_READERS)
		ret = fail(err, -EINVAL, "there can be %d readers at most", MOST_READERS);
	if (!ret && create_stages(recorder))
		ret = fail_nomem(err);
	if (ret)
		prof_recorder_free(recorder);
	else
		*out = recorder;
	return ret;
}

void prof_recorder_free(struct prof_recorder *recorder)
{
	if (!recorder)
		return;
	readers_free(recorder->readers);
	recorder_close_sources(recorder);
	target_close(&recorder->target);
	tasks_free(&recorder->tasks);
	if (recorder->symbolizer)
		symbolizer_destroy(recorder->symbolizer);
	if (recorder->unwinder)
		unwinder_destroy(recorder->unwinder);
	if (recorder->tally)
		tally_free(recorder->tally);
	if (recorder->space)
		space_destroy(recorder->space);
	prof_profile_free(recorder->profile);
	array_free(&recorder->frame_of_site);
	array_free(&recorder->merge.heap);
	array_free(&recorder->watched);
	free(recorder);
}

static int require_new(const struct prof_recorder *recorder, struct prof_error *err)
{
	if (recorder->state == RECORDER_NEW)
		return 0;
	return fail(err, -EBUSY, "the recorder has been used");
}

static int require_begun(const struct prof_recorder *recorder, struct prof_error *err)
{
	if (recorder->state == RECORDER_RUNNING || recorder->state == RECORDER_STOPPED)
		return 0;
	return fail(err, -EINVAL, "the recorder has no process to measure");
}

int prof_recorder_add_events(struct prof_recorder *recorder, const char *events,
			     struct prof_error *err)
{
	return require_new(recorder, err) ?: event_list_parse(&recorder->asked, events ?: "", err);
}

static int prepare(struct prof_recorder *recorder, char *const argv[], struct prof_error *err)
{
	int ret = 0;

	if (!recorder->asked.events.count)
		ret = event_list_parse(&recorder->asked, "cputime", err);
	recorder->state = RECORDER_FAILED;
	recorder->context.attaching = !argv;
	recorder->context.program = recorder->target.program;
	if (!ret && describe_run(recorder->profile, argv, recorder->target.pid))
		ret = fail_nomem(err);
	return ret ?: recorder_open_sources(recorder, err);
}

static int start_sources(struct prof_recorder *recorder, struct prof_error *err)
{
	int ret = readers_start(recorder, recorder->context.opts.readers);

	if (ret)
		return fail_errno(err, ret, "cannot start the reader threads");
	recorder->started = now_ns();
	array_for_each(source, &recorder->sources) {
		struct prof_error cause = { 0 };

		if ((*source)->ops->start)
			ret = (*source)->ops->start(*source, recorder->target.pid, &cause);
		if (ret && cause.code)
			return fail(err, ret, "%s", cause.message);
		if (ret)
			return fail_errno(err, ret, "cannot measure process %d",
					  recorder->target.pid);
	}
	recorder->cpu_before = target_cpu_ns(&recorder->target);
	return 0;
}

static int set_up_child(struct prof_recorder *recorder, char *const argv[], struct prof_error *err)
{
	const struct source_context *context = &recorder->context;
	int ret = prepare(recorder, argv, err);

	if (!ret)
		ret = target_fork(&recorder->target, argv, context->environment.items,
				  context->environment.count, err);
	if (!ret)
		ret = start_sources(recorder, err);
	/* These two are kept for the program itself. */
	if (ret == -ENOENT || ret == -ENOEXEC) {
		ret = -ENODEV;
		if (err)
			err->code = ret;
	}
	return ret;
}

int prof_recorder_launch(struct prof_recorder *recorder, char *const argv[], struct prof_error *err)
{
	struct target *target = &recorder->target;
	int ret;

	if (!argv || !argv[0])
		return fail(err, -EINVAL, "no program to run");
	ret = require_new(recorder, err);
	if (ret)
		return ret;
	ret = target_find_program(target, argv[0], err);
	if (!ret)
		ret = set_up_child(recorder, argv, err);
	if (!ret)
		ret = target_release(target, err);
	if (ret)
		target_close(target);
	else
		recorder->state = RECORDER_RUNNING;
	return ret;
}

int prof_recorder_attach(struct prof_recorder *recorder, pid_t pid, struct prof_error *err)
{
	int ret = require_new(recorder, err);

	if (ret)
		return ret;
	ret = target_attach(&recorder->target, pid, err);
	if (!ret)
		ret = prepare(recorder, NULL, err);
	if (!ret)
		ret = start_sources(recorder, err);
	if (ret)
		target_close(&recorder->target);
	else
		recorder->state = RECORDER_RUNNING;
	return ret;
}

static int cannot_record(int code, struct prof_error *err)
{
	if (code == -EBADMSG)
		return fail(err, code, "a ring holds a record that makes no sense");
	return code ? fail_errno(err, code, "cannot go on recording") : 0;
}

static int drain(struct prof_recorder *recorder, uint64_t now)
{
	int ret = merge_streams(&recorder->merge, &recorder->context, now);

	if (ret || now < recorder->next_cleanup)
		return ret;
	recorder->next_cleanup = now + STRAGGLER_NS / 2;
	readers_keep_up(recorder, now);
	space_retire(recorder->space, now - MIN(now, STRAGGLER_NS));
	return tasks_retire(&recorder->tasks, now - MIN(now, STRAGGLER_NS));
}

/* Runs the ticks that are due, and brings *@wake forward to the next. */
static int tick_sources(struct prof_recorder *recorder, uint64_t now, uint64_t *wake)
{
	array_for_each(slot, &recorder->sources) {
		struct source *source = *slot;
		int ret = 0;

		if (source->next_tick && source->next_tick <= now)
			ret = source->ops->tick(source, now);
		if (ret)
			return ret;
		if (source->next_tick)
			*wake = MIN(*wake, source->next_tick);
	}
	return 0;
}

/* Until @wake, a filling ring or the target's end. -EINTR for a signal. */
static int sleep_until(struct prof_recorder *recorder, uint64_t wake)
{
	size_t streams = recorder->context.streams.count;
	uint64_t now = now_ns(), left = wake - MIN(wake, now);
	struct timespec timeout = { (time_t)(left / NS_PER_S), (long)(left % NS_PER_S) };
	struct pollfd *watched;

	if (!array_reserve(&recorder->watched, streams + 1))
		return -ENOMEM;
	watched = recorder->watched.items;
	for (size_t i = 0; i < streams; i++)
		watched[i] = (struct pollfd){ recorder->context.streams.items[i]->fd, POLLIN, 0 };
	watched[streams] = (struct pollfd){ recorder->target.pidfd, POLLIN, 0 };
	return ppoll(watched, streams + 1, &timeout, NULL) < 0 ? -errno : 0;
}

int prof_recorder_poll(struct prof_recorder *recorder, int timeout_ms, struct prof_error *err)
{
	uint64_t now = now_ns();
	uint64_t deadline = timeout_ms < 0 ? UINT64_MAX : now + timeout_ms * NS_PER_MS;
	int ret = require_begun(recorder, err);

	if (ret)
		return ret;
	do {
		uint64_t wake = MIN(deadline, now + DRAIN_INTERVAL_NS);
		bool running = recorder->state == RECORDER_RUNNING;

		if (running)
			ret = tick_sources(recorder, now_ns(), &wake);
		ret = ret ?: sleep_until(recorder, wake);
		if (target_has_ended(&recorder->target))
			return prof_recorder_stop(recorder, err);
		now = now_ns();
		if (running && (!ret || ret == -EINTR))
			ret = drain(recorder, now) ?: ret;
	} while (!ret && now < deadline);
	return ret == -EINTR ? 1 : cannot_record(ret, err) ?: 1;
}

static int flush_sources(struct prof_recorder *recorder)
{
	int ret = drain(recorder, now_ns());

	array_for_each(source, &recorder->sources) {
		if (!ret && (*source)->ops->flush)
			ret = (*source)->ops->flush(*source);
	}
	/* A source may flush into its ring. */
	return ret ?: drain(recorder, now_ns());
}

static int note_survivors(struct prof_recorder *recorder)
{
	if (!recorder->target.ended || !recorder->context.has_sideband || recorder->lost_records)
		return 0;
	array_for_each(group, &recorder->tasks.groups) {
		if ((*group)->running && (pid_t)(*group)->pid != recorder->target.pid &&
		    !kill((pid_t)(*group)->pid, 0))
			return profile_note(
				recorder->profile,
				"the program left processes running; they were measured only until it ended");
	}
	return 0;
}

int prof_recorder_stop(struct prof_recorder *recorder, struct prof_error *err)
{
	int ret = 0;

	if (recorder->state != RECORDER_RUNNING)
		return require_begun(recorder, err);
	recorder->state = RECORDER_STOPPED;
	recorder->stopped = now_ns();
	recorder->cpu_after = target_cpu_ns(&recorder->target);
	/* Backwards, so that the sideband covers the last samples. */
	for (size_t i = recorder->sources.count; i--;) {
		struct source *source = recorder->sources.items[i];
		int stopped = source->ops->stop ? source->ops->stop(source) : 0;

		ret = ret ?: stopped;
	}
	if (!ret)
		ret = flush_sources(recorder);
	if (!ret)
		ret = recorder_reconcile_cpu_time(recorder);
	return cannot_record(ret ?: note_survivors(recorder), err);
}

int recorder_settle(struct prof_recorder *recorder, struct prof_error *err)
{
	uint64_t end = recorder->stopped ?: now_ns();
	int ret = require_begun(recorder, err);

	if (ret)
		return ret;
	if (recorder->state == RECORDER_RUNNING)
		ret = flush_sources(recorder);
	recorder->profile->run.duration_ns = end - recorder->started;
	if (!ret)
		ret = wait_settle_all(recorder, end);
	if (!ret)
		ret = recorder_note_losses(recorder);
	if (!ret)
		ret = tally_apply(recorder->tally, recorder->profile);
	return cannot_record(ret, err);
}

int recorder_name_frames(struct prof_recorder *recorder, struct prof_profile **out,
			 struct prof_error *err)
{
	int ret = symbolizer_run(recorder->symbolizer);

	if (ret)
		return fail_errno(err, ret, "cannot name the functions");
	*out = recorder->profile;
	return 0;
}

int prof_recorder_profile(struct prof_recorder *recorder, struct prof_profile **out,
			  struct prof_error *err)
{
	*out = NULL;
	return recorder_settle(recorder, err) ?: recorder_name_frames(recorder, out, err);
}

pid_t prof_recorder_pid(const struct prof_recorder *recorder)
{
	return recorder->target.pid;
}

int prof_recorder_wait_status(const struct prof_recorder *recorder)
{
	return recorder->target.wait_status;
}

const char *prof_recorder_note(const struct prof_recorder *recorder, size_t index)
{
	if (!index)
		return recorder->backend_note;
	if (index > recorder->profile->notes.count)
		return NULL;
	return recorder->profile->notes.items[index - 1];
}
