// SPDX-License-Identifier: MIT
/* Bytes read and written, counted by the module as system calls return. It needs no agent. */
#include <prof/metrics.h>
#include <strings.h>

#include "base/error.h"
#include "sources/kmod_session.h"

#define SYSIO_NAME "sysio"

extern const struct source_ops sysio_source;

/* In the order of the session's events. */
static const struct {
	enum pmuprof_event_kind kind;
	const char *name;
	const char *description;
} directions[] = {
	{ PMUPROF_EVENT_BYTES_READ, "sysio.bytes_read", "Bytes that system calls read" },
	{ PMUPROF_EVENT_BYTES_WRITTEN, "sysio.bytes_written", "Bytes that system calls wrote" },
};

struct sysio {
	struct kmod_session session;
	uint64_t period; /* in bytes */
	int metrics[ARRAY_SIZE(directions)];
};

static struct sysio *sysio_of(struct kmod_session *session)
{
	return container_of(session, struct sysio, session);
}

static bool sysio_match(const char *name)
{
	return !strcasecmp(name, SYSIO_NAME);
}

static int sysio_list(event_visitor visit, void *data)
{
	return visit(data, SYSIO_NAME,
		     "Bytes read and written by system calls, also in static programs; needs the "
		     "module. @N samples once in N bytes");
}

static int take_sample(struct kmod_session *session, struct kmod_sample *decoded,
		       struct stack_use *use)
{
	const struct pmuprof_sample *raw = decoded->raw;
	struct sysio *sysio = sysio_of(session);
	struct increment increment = { sysio->metrics[raw->event], { (int64_t)raw->weight } };
	struct sink *sink = session->context->sink;
	struct sample sample = decoded->sample;

	sample.increments = &increment;
	sample.increment_count = 1;
	sample.certain = !raw->thinning && (sysio->period == 1 || raw->weight > sysio->period);
	return sink->sample(sink, &sample, use);
}

/* The totals come from the session's statistics, which no full ring can spoil. */
static int ignore_slice(struct kmod_session *session UNUSED,
			const struct pmuprof_slice *slice UNUSED)
{
	return 0;
}

static int add_direction(struct sysio *sysio, size_t index, struct prof_error *err)
{
	struct sink *sink = sysio->session.context->sink;
	const struct prof_metric_desc desc = {
		.size = sizeof(desc),
		.name = directions[index].name,
		.description = directions[index].description,
		.unit = "bytes",
		.period = sysio->period,
	};
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = sysio->session.stack_bytes ? sysio->period : 0,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = REGS_PERF_MASK,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int ret = kmod_session_add(&sysio->session, SYSIO_NAME, &attr, directions[index].kind,
				   PMUPROF_SET_ALWAYS, err);

	if (ret)
		return ret;
	ret = sink->add_metric(sink, SYSIO_NAME, &desc, true);
	sysio->metrics[index] = ret;
	return ret < 0 ? fail_errno(err, ret, "cannot add the metric %s", desc.name) : 0;
}

static void sysio_close(struct source *source)
{
	struct sysio *sysio = sysio_of(kmod_session_of(source));

	kmod_session_close(&sysio->session);
	free(sysio);
}

static int sysio_open(struct source_context *context, const struct event_list *events,
		      struct source **out, struct prof_error *err)
{
	const struct event *event = events->events.items;
	struct sysio *sysio;
	int ret;

	if (events->events.count > 1)
		return fail(err, -EINVAL, "sysio can be asked for only once");
	if (event->frequency)
		return fail(err, -EINVAL, "sysio takes a period in bytes, as in sysio@65536");
	sysio = calloc(1, sizeof(*sysio));
	if (!sysio)
		return fail_nomem(err);
	sysio->session.source.ops = &sysio_source;
	sysio->session.sample = take_sample;
	sysio->session.slice = ignore_slice;
	sysio->period = event->period ?: 1;

	ret = kmod_session_open(&sysio->session, context, err);
	if (ret == -ENOENT)
		ret = fail(err, ret, "sysio needs the module: load it, or use -e io");
	for (size_t i = 0; i < ARRAY_SIZE(directions) && !ret; i++)
		ret = add_direction(sysio, i, err);
	if (ret) {
		sysio_close(&sysio->session.source);
		return ret;
	}
	*out = &sysio->session.source;
	return 0;
}

static int sysio_flush(struct source *source)
{
	struct sysio *sysio = sysio_of(kmod_session_of(source));
	struct sink *sink = sysio->session.context->sink;
	int ret = kmod_session_flush(source);

	for (size_t i = 0; i < ARRAY_SIZE(directions) && !ret; i++) {
		struct pmuprof_stats stats;

		ret = kmod_session_stats(&sysio->session, i, &stats);
		if (!ret)
			ret = sink->total(sink, &(struct increment){ sysio->metrics[i],
								     { (int64_t)stats.count } });
	}
	return ret;
}

const struct source_ops sysio_source = {
	.name = SYSIO_NAME,
	.match = sysio_match,
	.list = sysio_list,
	.open = sysio_open,
	.start = kmod_session_start,
	.tick = kmod_session_tick,
	.stop = kmod_session_stop,
	.flush = sysio_flush,
	.close = sysio_close,
};
