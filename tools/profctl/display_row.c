// SPDX-License-Identifier: MIT
/* A row of a table: its cells, then its indented function. */
#include <math.h>

#include "display.h"
#include "views/text.h"

/* Deeper rows give their depth as a number. */
#define MAX_INDENT 24
#define LEAST_NAME_WIDTH 30

static enum style style_of_share(double share)
{
	if (fabs(share) >= 0.2)
		return STYLE_HOT;
	return fabs(share) >= 0.05 ? STYLE_WARM : STYLE_PLAIN;
}

static struct label cell_of(const struct prof_metric_desc *desc, const struct view_value *value)
{
	double points = 100 * value->share_ci95;

	if (!value->measured)
		return label_of("-");
	if (isnan(value->share))
		return estimate_label(desc, value);
	if (!value->value)
		return label_of("%-13s", "    .");
	return label_of("%s %5.1f%% %-6s", amount_label(desc, value->value).text,
			100 * value->share,
			!points ? "" : label_of("+-%.*f", points < 99.9, fmax(points, 0.1)).text);
}

int print_value(const struct terminal *terminal, const struct prof_metric_desc *desc,
		const struct view_value *value, int width)
{
	bool thin = value->thin && value->value;
	int used;

	terminal_style(terminal, thin ? STYLE_FAINT : style_of_share(value->share));
	used = printf("%*s%c", width, cell_of(desc, value).text, thin ? '?' : ' ');
	terminal_style(terminal, STYLE_PLAIN);
	return used;
}

static int print_indent(uint32_t depth)
{
	if (depth <= MAX_INDENT)
		return printf("  %*s", 2 * (int)depth, "");
	return printf("  %*s[%u] ", 2 * MAX_INDENT, "", depth);
}

void print_gap(const struct outline_row *row, int width)
{
	printf("%*s", width, "");
	print_indent(row->depth);
	printf("... %u call%s ...\n", row->skipped, text_plural(row->skipped));
}

void print_function(const struct terminal *terminal, const struct view *view, uint32_t node,
		    uint32_t depth, int used)
{
	const struct view_node *entry = &view->nodes.items[node];
	const struct view_function *function = view_function(view, node);
	const char *module = text_basename(function->module);
	int room = (int)terminal->columns - used - print_indent(depth);
	int length = (int)strlen(function->name);
	struct label remarks;

	/* A function is most often in its caller's file, or named after its own. */
	if (view_function(view, entry->parent)->module == function->module ||
	    !strncmp(function->name, module, strlen(module)))
		module = "";
	remarks = label_of("%s%s%s%.*s", entry->inlined ? " (inlined)" : "",
			   entry->recursive ? " (recursive)" : "", *module ? "  " : "",
			   (int)text_prefix(module, 64), module);
	room = MAX(room - (int)strlen(remarks.text), LEAST_NAME_WIDTH);
	if (terminal->columns && length > room)
		printf("%.*s...", (int)text_prefix(function->name, room - 3), function->name);
	else
		fputs(function->name, stdout);
	terminal_style(terminal, STYLE_FAINT);
	fputs(remarks.text, stdout);
	terminal_style(terminal, STYLE_PLAIN);
	putchar('\n');
}
