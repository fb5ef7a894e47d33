// SPDX-License-Identifier: MIT
/*
 * From the protobuf message to the model. Nothing in it is trusted: it is entered through the
 * model's own functions, which check every id.
 */
#include "base/error.h"
#include "formats/native.h"
#include "formats/native.pb-c.h"
#include "model/profile.h"

#define KNOWN_FLAGS (PROF_METRIC_COMPANION - 1)

/* Its functions return -EINVAL for a message that contradicts itself. */
struct unpacker {
	const Pmuprof__Profile *top;
	struct prof_profile *profile;
	const char **strings;
	uint32_t *metrics; /* ids, by index in the file */
	bool bad_string;
};

static const char *string_at(struct unpacker *unpacker, uint64_t index)
{
	if (index < unpacker->top->n_strings)
		return unpacker->strings[index];
	unpacker->bad_string = true;
	return "";
}

static uint32_t metric_at(const struct unpacker *unpacker, uint32_t index)
{
	return index < unpacker->top->n_metrics ? unpacker->metrics[index] : PROF_NONE;
}

static int unpack_strings(struct unpacker *unpacker)
{
	for (size_t i = 0; i < unpacker->top->n_strings; i++) {
		const ProtobufCBinaryData *bytes = &unpacker->top->strings[i];
		char *text = strndup(bytes->len ? (const char *)bytes->data : "", bytes->len);

		if (!text)
			return -ENOMEM;
		unpacker->bad_string |= strlen(text) != bytes->len;
		unpacker->strings[i] = profile_intern(unpacker->profile, text);
		free(text);
		if (!unpacker->strings[i])
			return -ENOMEM;
	}
	return 0;
}

static int unpack_run(struct unpacker *unpacker)
{
	const Pmuprof__Run *run = unpacker->top->run;

	if (!run)
		return -EINVAL;
	unpacker->profile->run = (struct run){
		.backend = string_at(unpacker, run->backend),
		.command = string_at(unpacker, run->command),
		.host = string_at(unpacker, run->host),
		.rank = run->rank - 1,
		.start_ns = run->start_ns,
		.duration_ns = run->duration_ns,
	};
	unpacker->profile->merged = run->merged;
	return 0;
}

static int unpack_metrics(struct unpacker *unpacker)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < unpacker->top->n_metrics; i++) {
		const Pmuprof__Metric *metric = unpacker->top->metrics[i];
		struct prof_metric_desc desc = {
			.name = string_at(unpacker, metric->name),
			.description = string_at(unpacker, metric->description),
			.unit = string_at(unpacker, metric->unit),
			.kind = string_at(unpacker, metric->kind),
			.formula = string_at(unpacker, metric->formula),
			.print_format = string_at(unpacker, metric->print_format),
			.period = metric->period,
			.format = metric->format,
			.op = metric->op,
			.flags = metric->flags & KNOWN_FLAGS,
		};

		ret = metrics_add_copy(&unpacker->profile->metrics, &desc, &unpacker->metrics[i],
				       NULL);
	}
	return ret;
}

static int unpack_modules(struct unpacker *unpacker)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < unpacker->top->n_modules; i++) {
		const Pmuprof__Module *module = unpacker->top->modules[i];
		uint32_t id;

		ret = prof_profile_module(unpacker->profile, string_at(unpacker, module->path),
					  module->build_id.data, module->build_id.len, &id);
		if (!ret && (id != i || module->n_elf_address != module->n_load_address ||
			     module->n_size != module->n_load_address))
			ret = -EINVAL;
		for (size_t row = 0; !ret && row < module->n_load_address; row++)
			ret = profile_add_mapping(
				unpacker->profile, id,
				(struct module_mapping){ module->load_address[row],
							 module->elf_address[row],
							 module->size[row] });
	}
	return ret;
}

static int unpack_symbols(struct unpacker *unpacker, uint32_t frame, size_t first)
{
	const Pmuprof__Frames *frames = unpacker->top->frames;
	struct prof_symbol chain[PROFILE_MAX_INLINED];
	uint32_t length = frames->symbols[frame];

	if (length > PROFILE_MAX_INLINED)
		return -E2BIG;
	if (first + length > frames->n_function)
		return -EINVAL;
	for (uint32_t i = 0; i < length; i++)
		chain[i] = (struct prof_symbol){
			.function = string_at(unpacker, frames->function[first + i]),
			.file = string_at(unpacker, frames->file[first + i]),
			.line = frames->line[first + i],
			.start_line = frames->start_line[first + i],
		};
	return length ? profile_set_interned_symbols(unpacker->profile, frame, chain, length) : 0;
}

static int unpack_frames(struct unpacker *unpacker)
{
	const Pmuprof__Frames *frames = unpacker->top->frames;
	size_t symbols = 0;

	if (!frames || frames->n_address != frames->n_module ||
	    frames->n_symbols != frames->n_module || frames->n_file != frames->n_function ||
	    frames->n_line != frames->n_function || frames->n_start_line != frames->n_function)
		return -EINVAL;
	for (size_t i = 0; i < frames->n_module; i++) {
		uint32_t id;
		int ret;

		if (frames->module[i])
			ret = profile_frame(unpacker->profile, frames->module[i] - 1,
					    frames->address[i], &id);
		else
			ret = profile_marker_frame(unpacker->profile,
						   string_at(unpacker, frames->address[i]), &id);
		if (!ret)
			ret = id == i ? unpack_symbols(unpacker, id, symbols) : -EINVAL;
		if (ret)
			return ret;
		symbols += frames->symbols[i];
	}
	return symbols == frames->n_function ? 0 : -EINVAL;
}

static int unpack_tree(struct unpacker *unpacker)
{
	const Pmuprof__Tree *tree = unpacker->top->tree;
	uint32_t frame = 0, id;

	if (!tree || tree->n_frame != tree->n_parent_distance)
		return -EINVAL;
	if (tree->n_frame >= PROFILE_MAX_ITEMS)
		return -E2BIG;
	for (uint32_t node = 1; node <= tree->n_frame; node++) {
		int ret;

		frame += tree->frame[node - 1];
		ret = profile_node(unpacker->profile, node - tree->parent_distance[node - 1], frame,
				   &id);
		if (ret || id != node)
			return ret ?: -EINVAL;
	}
	return 0;
}

static int unpack_counters(struct unpacker *unpacker, uint32_t thread,
			   Pmuprof__Counter *const *counters, size_t count)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < count; i++) {
		struct counter_record record = {
			.raw = counters[i]->raw,
			.enabled_ns = counters[i]->enabled_ns,
			.running_ns = counters[i]->running_ns,
			.estimate = counters[i]->estimate,
			.variance = counters[i]->variance,
			.measured = counters[i]->measured,
		};

		ret = profile_set_counter(unpacker->profile, thread,
					  metric_at(unpacker, counters[i]->metric), &record);
	}
	return ret;
}

static int unpack_values(struct unpacker *unpacker, uint32_t thread, const Pmuprof__Values *in)
{
	uint32_t metric = metric_at(unpacker, in->metric), node = 0;
	const struct prof_metric_desc *desc = prof_metrics_get(&unpacker->profile->metrics, metric);
	size_t sampled = desc && metric_companions(desc) ? in->n_node : 0;
	bool real = desc && desc->format == PROF_FORMAT_REAL;
	int ret = 0;

	if (!desc || (real ? in->n_real : in->n_integer) != in->n_node ||
	    in->n_samples != sampled || in->n_raw != sampled || in->n_variance != sampled)
		return -EINVAL;
	for (size_t row = 0; !ret && row < in->n_node; row++) {
		union prof_value values[1 + PROF_COMPANIONS];

		if (real)
			values->real = in->real[row];
		else
			values->integer = in->integer[row];
		if (sampled) {
			values[PROF_COMPANION_SAMPLES].address = in->samples[row];
			values[PROF_COMPANION_RAW].real = in->raw[row];
			values[PROF_COMPANION_VARIANCE].real = in->variance[row];
		}
		node += in->node[row];
		ret = profile_join_value(unpacker->profile, thread, node, metric, values);
	}
	return ret;
}

static int unpack_thread(struct unpacker *unpacker, const Pmuprof__Thread *in)
{
	struct prof_profile *profile = unpacker->profile;
	struct prof_thread_desc desc = {
		.size = sizeof(desc),
		.name = string_at(unpacker, in->name),
		.host = string_at(unpacker, in->host),
		.pid = in->pid,
		.tid = in->tid,
	};
	uint64_t time = 0;
	uint32_t id;
	int ret;

	if (in->n_trace_node != in->n_trace_time)
		return -EINVAL;
	ret = prof_profile_add_thread(profile, &desc, &id);
	if (ret)
		return ret;
	profile->threads.items[id].rank = in->rank - 1;
	profile->threads.items[id].members = in->members;
	for (size_t i = 0; !ret && i < in->n_values; i++)
		ret = unpack_values(unpacker, id, in->values[i]);
	for (size_t i = 0; !ret && i < in->n_trace_time; i++) {
		time += in->trace_time[i];
		ret = profile_add_trace(profile, id, time, in->trace_node[i]);
	}
	return ret ?: unpack_counters(unpacker, id, in->counters, in->n_counters);
}

static int unpack_threads(struct unpacker *unpacker)
{
	const Pmuprof__Profile *top = unpacker->top;
	int ret = 0;

	for (size_t i = 0; !ret && i < top->n_threads; i++)
		ret = unpack_thread(unpacker, top->threads[i]);
	return ret ?: unpack_counters(unpacker, ALL_THREADS, top->counters, top->n_counters);
}

static int unpack_quality(struct unpacker *unpacker)
{
	const Pmuprof__Quality *in = unpacker->top->quality;
	struct prof_profile *profile = unpacker->profile;
	int ret = 0;

	if (!in)
		return -EINVAL;
	profile->quality = (struct quality){ in->samples, in->lost, in->thinned, in->throttled };
	for (size_t i = 0; !ret && i < in->n_partials; i++)
		ret = profile_count_partial(profile, in->partials[i]->reason,
					    in->partials[i]->module - 1, in->partials[i]->samples);
	for (size_t i = 0; !ret && i < in->n_notes; i++)
		ret = profile_note(profile, "%s", string_at(unpacker, in->notes[i]));
	return ret;
}

static bool has_rows(const Pmuprof__SpreadColumns *in, size_t count)
{
	return in && in->n_ranks == count && in->n_sum == count && in->n_squares == count &&
	       in->n_min == count && in->n_max == count && in->n_max_rank == count;
}

static struct spread spread_at(const Pmuprof__SpreadColumns *in, size_t row)
{
	return (struct spread){
		.sum = in->sum[row],
		.squares = in->squares[row],
		.min = in->min[row],
		.max = in->max[row],
		.ranks = in->ranks[row],
		.max_rank = in->max_rank[row] - 1,
	};
}

static int unpack_spreads(struct unpacker *unpacker)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < unpacker->top->n_spreads; i++) {
		const Pmuprof__Spreads *in = unpacker->top->spreads[i];

		if (!has_rows(in->exclusive, in->n_key) || !has_rows(in->inclusive, in->n_key))
			return -EINVAL;
		for (size_t at = 0; !ret && at < in->n_key; at++) {
			struct spread_row row = { in->key[at], spread_at(in->exclusive, at),
						  spread_at(in->inclusive, at) };

			ret = profile_join_spread(unpacker->profile,
						  metric_at(unpacker, in->metric), &row);
		}
	}
	return ret;
}

static int unpack_parts(struct unpacker *unpacker, struct prof_error *err)
{
	static const struct {
		int (*unpack)(struct unpacker *unpacker);
		const char *name;
	} parts[] = {
		{ unpack_strings, "strings" },	      { unpack_run, "description" },
		{ unpack_metrics, "metrics" },	      { unpack_modules, "modules" },
		{ unpack_frames, "frames" },	      { unpack_tree, "tree" },
		{ unpack_threads, "threads" },	      { unpack_quality, "quality counts" },
		{ unpack_spreads, "rank summaries" },
	};

	if (unpacker->top->version != NATIVE_VERSION)
		return fail(err, -EBADMSG, "the profile is damaged: its two versions differ");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int ret = parts[i].unpack(unpacker);

		if (ret == -ENOMEM)
			return fail_nomem(err);
		if (ret == -E2BIG)
			return fail(err, ret, "the profile is past a limit in its %s",
				    parts[i].name);
		if (ret || unpacker->bad_string)
			return fail(err, -EBADMSG, "the profile is damaged in its %s",
				    parts[i].name);
	}
	return 0;
}

/* protobuf-c returns NULL both for bad bytes and for lack of memory; this tells them apart. */
static void *watched_malloc(void *exhausted, size_t size)
{
	void *memory = malloc(size ?: 1);

	if (!memory)
		*(bool *)exhausted = true;
	return memory;
}

static void watched_free(UNUSED void *exhausted, void *memory)
{
	free(memory);
}

int native_unpack(const void *message, size_t size, struct prof_profile **out,
		  struct prof_error *err)
{
	bool exhausted = false;
	ProtobufCAllocator allocator = { watched_malloc, watched_free, &exhausted };
	Pmuprof__Profile *top = pmuprof__profile__unpack(&allocator, size, message);
	struct unpacker unpacker = { .top = top };
	int ret;

	*out = NULL;
	if (!top && exhausted)
		return fail_nomem(err);
	if (!top)
		return fail(err, -EBADMSG, "the profile is damaged: it does not parse");
	unpacker.strings = calloc(top->n_strings + 1, sizeof(*unpacker.strings));
	unpacker.metrics = calloc(top->n_metrics + 1, sizeof(*unpacker.metrics));
	if (!unpacker.strings || !unpacker.metrics || prof_profile_new(&unpacker.profile))
		ret = fail_nomem(err);
	else
		ret = unpack_parts(&unpacker, err);
	if (ret)
		prof_profile_free(unpacker.profile);
	else
		*out = unpacker.profile;
	free(unpacker.strings);
	free(unpacker.metrics);
	pmuprof__profile__free_unpacked(top, &allocator);
	return ret;
}
