// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "cli.h"
#include "commands.h"
#include "display.h"
#include "views/text.h"

#define SHORT_LIST 16

static const char help[] =
	"Usage: profctl info [OPTION]... [FILE]\n"
	"Shows what a profile (" DEFAULT_PROFILE " by default) holds, and how far to trust it.\n"
	"\n"
	"Options:\n"
	"      --json            write JSON; times are in nanoseconds\n"
	"  -a, --all             list every thread and module\n"
	"  -h, --help            show this help\n";

static const struct option options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "all", no_argument, NULL, 'a' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static int by_falling_samples(const void *left, const void *right)
{
	const struct partial_count *a = left, *b = right;

	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	if (a->reason != b->reason)
		return a->reason < b->reason ? -1 : 1;
	return (a->module > b->module) - (a->module < b->module);
}

static void print_partials(const struct prof_profile *profile)
{
	struct map cured = { 0 };

	if (profile->partials.count)
		puts("\nPartial paths:");
	array_for_each(partial, &profile->partials) {
		printf("  %8" PRIu64 " %5.1f%%  %s", partial->samples,
		       percent_of(partial->samples, profile->quality.samples),
		       partial_reason_name(partial->reason));
		if (partial->module != PROF_NONE) {
			fputs(", in ", stdout);
			text_write(stdout, profile->modules.items[partial->module].path);
		}
		putchar('\n');
		if (map_get(&cured, partial->reason) == MAP_ABSENT)
			printf("%19scure: %s\n", "",
			       partial_reason_cure(partial->reason, profile->run.backend));
		map_put(&cured, partial->reason, 0);
	}
	map_free(&cured);
}

static void print_rest(size_t count, size_t most)
{
	if (count > most)
		printf("  and %zu more, which --all lists\n", count - most);
}

static void print_threads(const struct prof_profile *profile, size_t most)
{
	printf("\nThreads:\n  %6s %8s %8s  name\n", "rank", "pid", "tid");
	for (size_t i = 0; i < MIN(profile->threads.count, most); i++) {
		const struct thread *thread = &profile->threads.items[i];

		printf("  %6s %8u %8u  ",
		       thread->rank == PROF_NONE ? "-" : label_of("%u", thread->rank).text,
		       thread->pid, thread->tid);
		text_write(stdout, thread->name);
		if (thread->members > 1)
			printf(" (%u threads)", thread->members);
		if (thread->host != profile->run.host && *thread->host) {
			fputs(" on ", stdout);
			text_write(stdout, thread->host);
		}
		putchar('\n');
	}
	print_rest(profile->threads.count, most);
}

static void print_modules(const struct prof_profile *profile, size_t most)
{
	puts("\nModules:");
	for (size_t i = 0; i < MIN(profile->modules.count, most); i++) {
		const struct module *module = &profile->modules.items[i];
		char build_id[BUILD_ID_TEXT_SIZE];

		build_id_text(module->build_id, module->build_id_size, build_id);
		printf("  %-40s  ", *build_id ? build_id : "(no build id)");
		text_write(stdout, module->path);
		putchar('\n');
	}
	print_rest(profile->modules.count, most);
}

static void print_text(const struct view *view, size_t most)
{
	const struct prof_profile *profile = view->profile;
	time_t start = (time_t)(profile->run.start_ns / NS_PER_S);
	struct tm calendar;
	char date[64];

	print_heading(profile);
	if (start && localtime_r(&start, &calendar) &&
	    strftime(date, sizeof(date), "%F %T %Z", &calendar)) {
		printf("recorded %s for %s%s", date,
		       duration_label((double)profile->run.duration_ns).text,
		       *profile->run.host ? " on " : "");
		text_write(stdout, profile->run.host);
		putchar('\n');
	}
	printf("%zu calling context%s\n", profile->nodes.count - 1,
	       text_plural(profile->nodes.count - 1));
	print_notes(profile);
	puts("\nMetrics:");
	for (uint32_t metric = 0; metric < profile->metrics.list.count; metric++) {
		if (!metric_is_shown(profile_metric(profile, metric)))
			continue;
		fputs("  ", stdout);
		print_total(view, metric);
	}
	print_partials(profile);
	print_threads(profile, most);
	print_modules(profile, most);
}

static json_t *rank_json(uint32_t rank)
{
	return rank == PROF_NONE ? json_null() : json_integer(rank);
}

static json_t *metric_json(const struct view *view, uint32_t metric)
{
	const struct prof_metric_desc *desc = profile_metric(view->profile, metric);
	struct view_value total = view_value(view, PROF_ROOT, metric, VIEW_INCLUSIVE);
	const struct counter_record *counter = view_counter(view, metric);
	json_t *value = json_null(), *record = json_null();

	if (total.measured && desc->format == PROF_FORMAT_REAL)
		value = json_real(total.value);
	else if (total.measured)
		value = json_integer(total.exact.integer);
	if (counter)
		record = json_pack("{sI sI sI so?}", "raw", (json_int_t)counter->raw, "enabled_ns",
				   (json_int_t)counter->enabled_ns, "running_ns",
				   (json_int_t)counter->running_ns, "estimate",
				   counter->measured ? json_real(counter->estimate) : NULL);
	return json_pack("{so so so so sI sI so so so}", "name", text_json(desc->name), "unit",
			 text_json(desc->unit), "total", value, "ci95",
			 total.measured ? json_real(total.ci95) : json_null(), "samples",
			 (json_int_t)total.samples, "period", (json_int_t)desc->period,
			 "description", text_json(desc->description), "formula",
			 desc->formula ? text_json(desc->formula) : json_null(), "counter", record);
}

static json_t *partial_json(const struct prof_profile *profile, const struct partial_count *partial)
{
	json_t *module = json_null();

	if (partial->module != PROF_NONE)
		module = text_json(profile->modules.items[partial->module].path);
	return json_pack("{ss so sI ss}", "reason", partial_reason_name(partial->reason), "module",
			 module, "samples", (json_int_t)partial->samples, "cure",
			 partial_reason_cure(partial->reason, profile->run.backend));
}

static json_t *thread_json(const struct thread *thread)
{
	return json_pack("{so sI sI so so sI}", "name", text_json(thread->name), "pid",
			 (json_int_t)thread->pid, "tid", (json_int_t)thread->tid, "rank",
			 rank_json(thread->rank), "host", text_json(thread->host), "members",
			 (json_int_t)thread->members);
}

static json_t *module_json(const struct module *module)
{
	char build_id[BUILD_ID_TEXT_SIZE];

	build_id_text(module->build_id, module->build_id_size, build_id);
	return json_pack("{so ss}", "path", text_json(module->path), "build_id", build_id);
}

static json_t *profile_json(const struct view *view)
{
	const struct prof_profile *profile = view->profile;
	const struct quality *quality = &profile->quality;
	const struct run *run = &profile->run;
	json_t *metrics = json_array(), *partials = json_array(), *notes = json_array();
	json_t *threads = json_array(), *modules = json_array();

	for (uint32_t metric = 0; metric < profile->metrics.list.count; metric++)
		if (metric_is_shown(profile_metric(profile, metric)))
			list_append(&metrics, metric_json(view, metric));
	array_for_each(partial, &profile->partials)
		list_append(&partials, partial_json(profile, partial));
	array_for_each(note, &profile->notes)
		list_append(&notes, text_json(*note));
	array_for_each(thread, &profile->threads)
		list_append(&threads, thread_json(thread));
	array_for_each(module, &profile->modules)
		list_append(&modules, module_json(module));
	/* clang-format off */
	return json_pack("{so sI sI sI sI sI so so so so so so sI sI sI sI so so}",
			 "backend", text_json(run->backend),
			 "samples", (json_int_t)quality->samples,
			 "lost", (json_int_t)quality->lost,
			 "partial", (json_int_t)profile_partial_samples(profile),
			 "thinned", (json_int_t)quality->thinned,
			 "throttled", (json_int_t)quality->throttled,
			 "metrics", metrics,
			 "partials", partials,
			 "notes", notes,
			 "command", text_json(run->command),
			 "host", text_json(run->host),
			 "rank", rank_json(run->rank),
			 "start_ns", (json_int_t)run->start_ns,
			 "duration_ns", (json_int_t)run->duration_ns,
			 "recordings", (json_int_t)MAX(profile->merged, 1),
			 "contexts", (json_int_t)profile->nodes.count - 1,
			 "threads", threads,
			 "modules", modules);
	/* clang-format on */
}

int cmd_info(int argc, char **argv)
{
	struct prof_profile *profile = NULL;
	struct view *view = NULL;
	size_t most = SHORT_LIST;
	struct prof_error err;
	bool as_json = false;
	const char *path;
	int option, ret;

	while ((option = getopt_long(argc, argv, "ah", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return EXIT_SUCCESS;
		}
		if (option == 'a')
			most = SIZE_MAX;
		else if (option == 'j')
			as_json = true;
		else
			return EXIT_USAGE;
	}
	if (input_path(argc, argv, &path))
		return EXIT_USAGE;
	ret = prof_profile_open(path, &profile, &err) ?: view_build(profile, NULL, &view, &err);
	/* This spoils the profile's index of them, which only adding more would use. */
	if (!ret && profile->partials.count)
		qsort(profile->partials.items, profile->partials.count,
		      sizeof(*profile->partials.items), by_falling_samples);
	if (!ret && as_json)
		ret = print_json(profile_json(view), &err);
	else if (!ret)
		print_text(view, most);
	view_free(view);
	prof_profile_free(profile);
	return ret ? cli_fail(&err) : EXIT_SUCCESS;
}
