// SPDX-License-Identifier: MIT
#include "sources/kmod_session.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "sources/proc.h"

#define COUNTING_RING_BYTES (2ULL << 20)
/* Room for a slice of the most events that a session can have. */
#define LEAST_RING_BYTES (16ULL << 10)
#define FLUSH_INTERVAL_NS NS_PER_S

#define PARAMETERS "/sys/module/pmuprof/parameters/"

int kmod_check_version(const struct pmuprof_version *version, struct prof_error *err)
{
	if (version->major == PMUPROF_ABI_MAJOR)
		return 0;
	return fail(err, -EPROTO,
		    "the loaded module has ABI %u.%u and this library needs %d.x: "
		    "load the module of pmuprof %s",
		    version->major, version->minor, PMUPROF_ABI_MAJOR, prof_version());
}

static int open_device(struct kmod_session *session, struct prof_error *err)
{
	struct pmuprof_version version;
	int fd = open(PMUPROF_DEVICE, O_RDWR | O_CLOEXEC);

	session->stream.fd = fd;
	if (fd >= 0 && !ioctl(fd, PMUPROF_IOC_VERSION, &version))
		return kmod_check_version(&version, err);

	switch (errno) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return fail(err, -ENOENT, "the module is not loaded: run 'sudo modprobe pmuprof'");
	case EACCES:
		return fail(err, -EACCES, "no permission for %s: join the group that owns it",
			    PMUPROF_DEVICE);
	case EUSERS:
		return fail(err, -EUSERS, "too many recordings by this user: raise %smax_sessions",
			    PARAMETERS);
	default:
		return fail_errno(err, -errno, "cannot use %s", PMUPROF_DEVICE);
	}
}

static uint64_t wanted_ring_bytes(const struct prof_record_opts *opts)
{
	uint64_t stack_bytes = MIN(opts->stack_bytes, PMUPROF_MAX_RING_BYTES);
	uint64_t bytes = MAX(KMOD_SAMPLING_RING_BYTES, 4 * stack_bytes);

	if (opts->flags & PROF_RECORD_COUNT_ONLY)
		bytes = COUNTING_RING_BYTES;
	bytes = MIN(opts->ring_bytes ?: bytes, PMUPROF_MAX_RING_BYTES);
	return round_up_to_power_of_two(MAX(bytes, MAX(LEAST_RING_BYTES, (uint64_t)getpagesize())));
}

/* Takes the largest ring that the limit on locked memory allows. */
static int configure(struct kmod_session *session, struct prof_error *err)
{
	const struct prof_record_opts *opts = &session->context->opts;
	struct pmuprof_config config = {
		.ring_bytes = wanted_ring_bytes(opts),
		.stack_bytes = MIN(opts->stack_bytes, UINT32_MAX),
		.slice_ns = session->slice_ns,
	};
	int ret;

	if (config.slice_ns && config.slice_ns < PMUPROF_MIN_SLICE_NS)
		return fail(err, -EINVAL, "the module needs a slice of at least %llu us",
			    PMUPROF_MIN_SLICE_NS / NS_PER_US);
	while (ioctl(session->stream.fd, PMUPROF_IOC_CONFIGURE, &config)) {
		if (errno != EPERM && errno != ENOMEM)
			return fail_errno(err, -errno, "cannot configure the module");
		config.ring_bytes /= 2;
		if (config.ring_bytes < MAX(LEAST_RING_BYTES, (uint64_t)getpagesize()))
			return fail(err, -ENOMEM,
				    "no locked memory for the module's ring: raise 'ulimit -l'");
	}
	ret = kmod_ring_map(&session->ring, session->stream.fd, config.ring_bytes);
	if (ret)
		return fail_errno(err, ret, "cannot map the module's ring");
	if (!(opts->flags & PROF_RECORD_COUNT_ONLY))
		session->stack_bytes = MIN(config.stack_bytes, config.ring_bytes / 4);
	return 0;
}

static bool peek(struct stream *stream, uint64_t *time)
{
	struct kmod_session *session = container_of(stream, struct kmod_session, stream);
	const struct pmuprof_record *record;
	int ret = kmod_ring_peek(&session->ring, &record);

	/* A damaged ring counts as ready, so that deliver() reports it. */
	*time = ret > 0 ? record->time : 0;
	return ret;
}

static int deliver_sample(struct kmod_session *session, const struct pmuprof_record *record)
{
	struct kmod_sample *decoded = &session->decoded;
	struct stack_use *use;
	int ret = kmod_decode_sample(record, decoded);

	if (ret)
		return ret;
	if (decoded->raw->event >= session->event_count)
		return -EBADMSG;
	use = kmod_adviser_question(&session->adviser, decoded);
	ret = session->sample(session, decoded, use);
	return ret || !use ? ret : kmod_adviser_learn(&session->adviser, decoded);
}

static int deliver_slice(struct kmod_session *session, const struct pmuprof_record *record)
{
	const struct pmuprof_slice *slice = kmod_decode_slice(record);
	struct sink *sink = session->context->sink;

	if (!slice)
		return -EBADMSG;
	for (size_t i = 0; i < slice->nr_counts; i++) {
		if (kmod_slice_count(slice, i)->event >= session->event_count)
			return -EBADMSG;
	}
	if (slice->flags & PMUPROF_SLICE_LAST)
		kmod_adviser_forget(&session->adviser, record->thread);
	if ((slice->flags & PMUPROF_SLICE_REVOKED) &&
	    sink->note(sink, "a program that is setuid or unreadable was not measured"))
		return -ENOMEM;
	return session->slice(session, slice);
}

static int deliver(struct stream *stream, struct sink *sink UNUSED)
{
	struct kmod_session *session = container_of(stream, struct kmod_session, stream);
	const struct pmuprof_record *record;
	int ret = kmod_ring_peek(&session->ring, &record);

	if (ret <= 0)
		return ret;
	ret = 0;
	if (record->type == PMUPROF_RECORD_SAMPLE)
		ret = deliver_sample(session, record);
	else if (record->type == PMUPROF_RECORD_SLICE)
		ret = deliver_slice(session, record);
	kmod_ring_consume(&session->ring, record);
	return ret;
}

static void release(struct stream *stream)
{
	kmod_ring_release(&container_of(stream, struct kmod_session, stream)->ring);
}

static int send_advice(struct kmod_adviser *adviser, const struct pmuprof_advice *advice)
{
	struct kmod_session *session = container_of(adviser, struct kmod_session, adviser);

	/* Without it, as when the thread has gone, the module only copies what it did before. */
	return ioctl(session->stream.fd, PMUPROF_IOC_ADVISE, advice) ? -errno : 0;
}

int kmod_session_open(struct kmod_session *session, struct source_context *context,
		      struct prof_error *err)
{
	session->context = context;
	session->stream.peek = peek;
	session->stream.deliver = deliver;
	session->stream.release = release;
	session->adviser.send = send_advice;
	return open_device(session, err) ?: configure(session, err);
}

void kmod_session_close(struct kmod_session *session)
{
	kmod_ring_unmap(&session->ring);
	if (session->stream.fd >= 0)
		close(session->stream.fd);
	array_free(&session->decoded.chunks);
	kmod_adviser_free(&session->adviser);
}

int kmod_session_add(struct kmod_session *session, const char *name, struct perf_event_attr *attr,
		     enum pmuprof_event_kind kind, uint32_t set, struct prof_error *err)
{
	struct pmuprof_event event = { .kind = kind, .set = set };
	int ret;

	attr->inherit = 0;
	attr->enable_on_exec = 0;
	event.ticket = event_open(name, attr, 0, -1, -1, err);
	if (event.ticket < 0)
		return event.ticket;
	ret = ioctl(session->stream.fd, PMUPROF_IOC_ADD_EVENT, &event) < 0 ? -errno : 0;
	close(event.ticket);

	if (ret == -EOPNOTSUPP && kind == PMUPROF_EVENT_PERF)
		return fail(err, ret, "the module cannot measure '%s': use --backend perf", name);
	if (ret == -ENOSPC)
		return fail(err, ret, "the module measures at most %d events", PMUPROF_MAX_EVENTS);
	if (ret)
		return fail_errno(err, ret, "the module refuses '%s'", name);
	session->event_count++;
	return 0;
}

struct attaching {
	struct kmod_session *session;
	struct prof_error *err;
	size_t added;
};

/* A thread that has gone, or is followed already as another's child, is no failure. */
static int attach_thread(void *data, pid_t tid)
{
	struct attaching *attaching = data;
	struct kmod_session *session = attaching->session;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	struct pmuprof_attach attach = {
		.ticket = event_open("the process", &attr, tid, -1, -1, attaching->err),
		.flags = session->context->attaching ? 0 : PMUPROF_ATTACH_ON_EXEC,
	};
	int ret;

	if (attach.ticket < 0)
		return attach.ticket == -ESRCH ? 0 : attach.ticket;
	ret = ioctl(session->stream.fd, PMUPROF_IOC_ATTACH, &attach) ? -errno : 0;
	close(attach.ticket);

	attaching->added += !ret;
	if (!ret || ret == -ESRCH || ret == -EEXIST)
		return 0;
	if (ret == -EDQUOT)
		return fail(attaching->err, ret,
			    "too many threads and events: raise %smax_counters", PARAMETERS);
	return fail_errno(attaching->err, ret, "the module cannot follow thread %d", tid);
}

int kmod_session_start(struct source *source, pid_t pid, struct prof_error *err)
{
	struct attaching attaching = { kmod_session_of(source), err, 0 };
	struct kmod_session *session = attaching.session;
	int ret;

	if (!session->event_count)
		return 0;
	if (source_add_stream(session->context, &session->stream))
		return fail_nomem(err);
	source->next_tick = now_ns() + FLUSH_INTERVAL_NS;
	if (!session->context->attaching)
		return attach_thread(&attaching, pid);

	/* Until a whole pass finds no thread that was started by one not yet followed. */
	do {
		attaching.added = 0;
		ret = proc_for_each_thread(pid, attach_thread, &attaching);
	} while (!ret && attaching.added);
	return ret == -ESRCH ? fail(err, ret, "process %d has ended", pid) : ret;
}

static int command(const struct kmod_session *session, unsigned long request)
{
	return ioctl(session->stream.fd, request) ? -errno : 0;
}

/* Keeps the totals of a checkpoint fresh. The slices arrive in their turn, behind the samples. */
int kmod_session_tick(struct source *source, uint64_t now)
{
	source->next_tick = now + FLUSH_INTERVAL_NS;
	return command(kmod_session_of(source), PMUPROF_IOC_FLUSH);
}

int kmod_session_stop(struct source *source)
{
	source->next_tick = 0;
	return command(kmod_session_of(source), PMUPROF_IOC_STOP);
}

int kmod_session_stats(const struct kmod_session *session, unsigned int event,
		       struct pmuprof_stats *stats)
{
	*stats = (struct pmuprof_stats){ .event = event };
	return ioctl(session->stream.fd, PMUPROF_IOC_STATS, stats) ? -errno : 0;
}

static int tell(struct sink *sink, enum loss loss, uint64_t now, uint64_t before)
{
	return now > before ? sink->loss(sink, loss, now - before) : 0;
}

static int report_losses(struct kmod_session *session)
{
	struct sink *sink = session->context->sink;
	struct pmuprof_stats sum = { 0 }, told = session->told, stats;
	int ret;

	for (unsigned int i = 0; i < session->event_count; i++) {
		ret = kmod_session_stats(session, i, &stats);
		if (ret)
			return ret;
		sum.lost += stats.lost;
		sum.thinned += stats.thinned;
		sum.throttled += stats.throttled;
		sum.unmeasured_tasks = stats.unmeasured_tasks;
	}
	session->told = sum;
	ret = tell(sink, LOSS_SAMPLES, sum.lost, told.lost);
	if (!ret)
		ret = tell(sink, LOSS_THINNED, sum.thinned, told.thinned);
	if (!ret)
		ret = tell(sink, LOSS_THROTTLES, sum.throttled, told.throttled);
	if (!ret)
		ret = tell(sink, LOSS_THREADS, sum.unmeasured_tasks, told.unmeasured_tasks);
	return ret;
}

/* With no samples in the ring, nothing in it has to wait for a mapping. */
static int take_fresh_slices(struct kmod_session *session)
{
	uint64_t asked = now_ns(), time;
	int ret = 0;

	while (!ret && peek(&session->stream, &time) && time <= asked)
		ret = deliver(&session->stream, session->context->sink);
	release(&session->stream);
	return ret;
}

int kmod_session_flush(struct source *source)
{
	struct kmod_session *session = kmod_session_of(source);
	int ret = command(session, PMUPROF_IOC_FLUSH);

	if (!ret && !session->stack_bytes)
		ret = take_fresh_slices(session);
	return ret ?: report_losses(session);
}
