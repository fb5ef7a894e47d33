// SPDX-License-Identifier: MIT
#include <math.h>

#include "stat_rows.h"
#include "views/text.h"

#define NUMBER_BYTES 64
/* An interval that is wider than this, to each side, makes the figure a hint at best. */
#define THIN_SHARE 0.25

static double half_width(const struct stat_row *row)
{
	return SIGMAS_95 * sqrt(row->quantity.variance);
}

/* What has no times was counted throughout, or not at all. */
static double measured_share(const struct counter_record *record)
{
	if (!record->enabled_ns)
		return record->measured;
	return fmin(1, (double)record->running_ns / (double)record->enabled_ns);
}

static bool is_integer(const struct prof_metric_desc *desc, double value)
{
	return !desc->formula && desc->format != PROF_FORMAT_REAL && fabs(value) < 0x1p63;
}

/* With commas between thousands, in any locale. */
static void format_integer(char text[NUMBER_BYTES], long long value)
{
	char digits[32];
	int length = snprintf(digits, sizeof(digits), "%lld", value);

	for (int i = 0; i <= length; i++) {
		*text++ = digits[i];
		if (digits[i] != '-' && length - i > 1 && (length - i) % 3 == 1)
			*text++ = ',';
	}
}

/* A double would round a large count that is known exactly. */
static long long integer_value(const struct stat_row *row)
{
	if ((double)row->record.raw == row->quantity.value)
		return (long long)row->record.raw;
	return llround(row->quantity.value);
}

static void format_value(char text[NUMBER_BYTES], const struct prof_metric_desc *desc,
			 const struct stat_row *row)
{
	double value = row->quantity.value;

	if (!row->quantity.known)
		snprintf(text, NUMBER_BYTES, "not measured");
	else if (desc->flags & PROF_METRIC_TIME)
		snprintf(text, NUMBER_BYTES, "%.3f ms", value / NS_PER_MS);
	else if (is_integer(desc, value))
		format_integer(text, integer_value(row));
	else
		snprintf(text, NUMBER_BYTES, desc->formula ? "%.4g" : "%.10g", value);
}

static void format_interval(char text[NUMBER_BYTES], const struct stat_row *row)
{
	double width = half_width(row), size = fabs(row->quantity.value);

	if (!row->quantity.known)
		text[0] = '\0';
	else if (width == 0)
		snprintf(text, NUMBER_BYTES, "exact");
	else if (width > 9.99 * size)
		snprintf(text, NUMBER_BYTES, "+- %.2g", width);
	else
		snprintf(text, NUMBER_BYTES, "+- %.2f%%", fmax(0.01, 100 * width / size));
}

void stat_print_table(FILE *out, const struct stat_rows *rows)
{
	fprintf(out, "%19s %12s %9s  %s\n", "total", "95% interval", "measured", "event");
	array_for_each(row, &rows->list) {
		const struct prof_metric_desc *desc = profile_metric(rows->profile, row->metric);
		char value[NUMBER_BYTES], interval[NUMBER_BYTES], share[NUMBER_BYTES] = "derived";

		format_value(value, desc, row);
		format_interval(interval, row);
		if (!desc->formula)
			snprintf(share, sizeof(share), "%.1f%%",
				 100 * measured_share(&row->record));
		fprintf(out, "%19s %12s %9s  ", value, interval, share);
		text_write(out, desc->name);
		if (row->quantity.known && half_width(row) > THIN_SHARE * fabs(row->quantity.value))
			fputs("  (too thin to trust)", out);
		fputc('\n', out);
	}
}

static json_t *real_or_null(bool known, double value)
{
	return known && isfinite(value) ? json_real(value) : json_null();
}

static json_t *row_json(const struct prof_metric_desc *desc, const struct stat_row *row)
{
	const struct counter_record *record = &row->record;
	bool known = row->quantity.known;
	json_t *estimate;

	if (known && is_integer(desc, row->quantity.value))
		estimate = json_integer(integer_value(row));
	else
		estimate = real_or_null(known, row->quantity.value);
	if (desc->formula)
		return json_pack("{so so so so}", "name", text_json(desc->name), "estimate",
				 estimate, "ci95", real_or_null(known, half_width(row)), "formula",
				 text_json(desc->formula));
	return json_pack("{so so so sf so sI sI sI}", "name", text_json(desc->name), "estimate",
			 estimate, "ci95", real_or_null(known, half_width(row)), "measured",
			 measured_share(record), "unit", text_json(desc->unit), "raw",
			 (json_int_t)record->raw, "enabled_ns", (json_int_t)record->enabled_ns,
			 "running_ns", (json_int_t)record->running_ns);
}

int stat_add_json(json_t *object, const struct stat_rows *rows)
{
	if (json_object_set_new(object, "events", json_array()) ||
	    json_object_set_new(object, "derived", json_array()))
		return -1;
	array_for_each(row, &rows->list) {
		const struct prof_metric_desc *desc = profile_metric(rows->profile, row->metric);
		json_t *list = json_object_get(object, desc->formula ? "derived" : "events");

		if (json_array_append_new(list, row_json(desc, row)))
			return -1;
	}
	return 0;
}
