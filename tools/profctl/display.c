// SPDX-License-Identifier: MIT
#include "display.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "base/error.h"
#include "cli.h"
#include "views/text.h"

struct label label_of(const char *format, ...)
{
	struct label label;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(label.text, sizeof(label.text), format, arguments);
	va_end(arguments);
	return label;
}

static struct label harmless_label(const char *text, const char *suffix)
{
	char *clean = text_sanitize(text);
	struct label label =
		label_of("%.*s%s", clean ? (int)text_prefix(clean, 64) : 0, clean ?: "", suffix);

	free(clean);
	return label;
}

static struct label scaled(double value, double step, const char *const *units)
{
	const char *const *unit = units;
	int decimals;

	for (; fabs(value) >= 999.5 && unit[1]; unit++)
		value /= step;
	if (fabs(value) >= 999.5 || (value && fabs(value) < 0.1))
		return label_of("%.3g%s", value, *unit);
	decimals = fabs(value) < 9.995 ? 2 : fabs(value) < 99.95;
	return label_of("%.*f%s", unit == units && value == rint(value) ? 0 : decimals, value,
			*unit);
}

struct label duration_label(double ns)
{
	static const char *const units[] = { " ns", " us", " ms", " s", NULL };

	if (fabs(ns) < 999.5 * NS_PER_S)
		return scaled(ns, 1000, units);
	return label_of("%.0f s", ns / NS_PER_S);
}

struct label amount_label(const struct prof_metric_desc *desc, double value)
{
	static const char *const bytes[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", NULL };
	static const char *const counts[] = { "", "k", "M", "G", "T", "P", NULL };

	/* The metric table has checked the format. */
	if (desc->print_format)
		return harmless_label(label_of(desc->print_format, value).text, "");
	if (!value)
		return label_of("0");
	if (desc->flags & PROF_METRIC_TIME)
		return duration_label(value);
	if (desc->unit && !strcmp(desc->unit, "bytes"))
		return scaled(value, 1024, bytes);
	return scaled(value, 1000, counts);
}

struct label estimate_label(const struct prof_metric_desc *desc, const struct view_value *value)
{
	if (!value->measured)
		return label_of("not measured");
	if (desc->format == PROF_FORMAT_ADDRESS)
		return label_of("%#" PRIx64, value->exact.address);
	if (!value->ci95)
		return amount_label(desc, value->value);
	return label_of("%s +- %s", amount_label(desc, value->value).text,
			amount_label(desc, value->ci95).text);
}

struct label metric_label(const struct prof_profile *profile, uint32_t metric)
{
	uint32_t occurrence = metrics_occurrence(&profile->metrics, metric);

	return harmless_label(profile_metric(profile, metric)->name,
			      occurrence > 1 ? label_of("#%u", occurrence).text : "");
}

double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* What is not nothing never reads as 0%. */
static struct label fault_label(uint64_t part, uint64_t whole)
{
	double percent = percent_of(part, whole);

	return part && percent < 0.05 ? label_of("<0.1%%") : label_of("%.1f%%", percent);
}

void print_heading(const struct prof_profile *profile)
{
	const struct quality *quality = &profile->quality;
	uint64_t produced = quality->samples + quality->lost + quality->thinned;

	if (*profile->run.command) {
		text_write(stdout, profile->run.command);
		putchar('\n');
	}
	printf("%" PRIu64 " sample%s, ", quality->samples, text_plural(quality->samples));
	text_write(stdout, *profile->run.backend ? profile->run.backend : "unknown");
	printf(" backend, %s lost, %s partial", fault_label(quality->lost, produced).text,
	       fault_label(profile_partial_samples(profile), quality->samples).text);
	if (quality->thinned)
		printf(", %s thinned", fault_label(quality->thinned, produced).text);
	if (quality->throttled)
		printf(", throttled %" PRIu64 " time%s", quality->throttled,
		       text_plural(quality->throttled));
	if (profile->merged)
		printf(", %u recording%s merged", profile->merged, text_plural(profile->merged));
	else if (profile->run.rank != PROF_NONE)
		printf(", rank %u", profile->run.rank);
	putchar('\n');
}

void print_notes(const struct prof_profile *profile)
{
	array_for_each(note, &profile->notes) {
		fputs("note: ", stdout);
		text_write(stdout, *note);
		putchar('\n');
	}
}

void print_total(const struct view *view, uint32_t metric)
{
	const struct prof_metric_desc *desc = profile_metric(view->profile, metric);
	struct view_value total = view_value(view, PROF_ROOT, metric, VIEW_INCLUSIVE);
	const struct counter_record *counter = view_counter(view, metric);

	printf("%s: %s", metric_label(view->profile, metric).text,
	       estimate_label(desc, &total).text);
	if (total.measured && counter && counter->running_ns < counter->enabled_ns)
		printf(", on a counter %.1f%% of the time",
		       percent_of(counter->running_ns, counter->enabled_ns));
	puts(total.thin ? " (too thin to trust)" : "");
}

json_t *text_json(const char *text)
{
	char *clean = text_sanitize(text ?: "");
	json_t *string = json_string(clean);

	free(clean);
	return string;
}

void list_append(json_t **list, json_t *item)
{
	if (!json_array_append_new(*list, item))
		return;
	json_decref(*list);
	*list = NULL;
}

int print_json(json_t *document, struct prof_error *err)
{
	bool failed = !document || json_dumpf(document, stdout, JSON_INDENT(2));

	json_decref(document);
	/* main() reports a failed write. */
	if (failed && !ferror(stdout))
		return fail_nomem(err);
	putchar('\n');
	return 0;
}

bool percent_option(const char *option, const char *text, double most, double *out)
{
	const char *sign = strchrnul(text, '%');
	bool ends = !*sign || !sign[1 + strspn(sign + 1, " ")];

	return cli_real(option, ends ? label_of("%.*s", (int)(sign - text), text).text : text, 0,
			most, out);
}

int input_path(int argc, char **argv, const char **path)
{
	*path = optind < argc ? cli_input(argv[optind]) : DEFAULT_PROFILE;
	if (argc - optind > 1)
		return cli_usage_error("this reads one profile; join several with 'profctl merge'");
	return 0;
}
