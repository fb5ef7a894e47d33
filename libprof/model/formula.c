// SPDX-License-Identifier: MIT
#include "model/formula.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>

#include "base/error.h"
#include "model/metrics.h"

#define MAX_STEPS 512
#define MAX_NESTING 64

struct formula {
	struct formula_step steps[MAX_STEPS];
	uint32_t operands[FORMULA_MAX_OPERANDS];
	int nr_steps, nr_operands;
};

/* Its functions return the index of a step, or -errno. */
struct parser {
	const struct prof_metrics *metrics;
	struct formula *formula;
	const char *text, *at;
	int nesting;
	struct prof_error *err;
};

static const struct function {
	const char *name;
	enum formula_operation operation;
	bool binary;
} functions[] = {
	{ "min", FORMULA_MIN, true },
	{ "max", FORMULA_MAX, true },
	{ "sqrt", FORMULA_SQRT, false },
	{ "abs", FORMULA_ABS, false },
};

static const char *skip_spaces(const char *at)
{
	while (isspace((unsigned char)*at))
		at++;
	return at;
}

static bool take(struct parser *parser, char wanted)
{
	parser->at = skip_spaces(parser->at);
	if (*parser->at != wanted)
		return false;
	parser->at++;
	return true;
}

static int expected(struct parser *parser, const char *what)
{
	if (!*parser->at)
		return fail(parser->err, -EINVAL, "formula '%s' ends where %s should be",
			    parser->text, what);
	return fail(parser->err, -EINVAL, "formula '%s' has '%.20s' where %s should be",
		    parser->text, parser->at, what);
}

static int too_large(struct parser *parser)
{
	return fail(parser->err, -E2BIG, "formula '%.200s' is too large, or refers to itself",
		    parser->text);
}

static int emit(struct parser *parser, enum formula_operation operation, int left, int right)
{
	struct formula *formula = parser->formula;

	if (left < 0 || right < 0)
		return MIN(left, right);
	if (formula->nr_steps == MAX_STEPS)
		return too_large(parser);
	formula->steps[formula->nr_steps] = (struct formula_step){ operation, left, right, 0 };
	return formula->nr_steps++;
}

/* NOLINTBEGIN(misc-no-recursion): bounded by MAX_NESTING */
static int parse_sum(struct parser *parser);
static int parse_whole(struct parser *parser);

static int emit_metric(struct parser *parser, uint32_t id)
{
	const char *definition = prof_metrics_get(parser->metrics, id)->formula;
	struct formula *formula = parser->formula;
	int index = 0;

	if (definition) {
		struct parser inner = *parser;

		inner.text = inner.at = definition;
		return parse_whole(&inner);
	}
	while (index < formula->nr_operands && formula->operands[index] != id)
		index++;
	if (index == FORMULA_MAX_OPERANDS)
		return too_large(parser);
	formula->operands[index] = id;
	formula->nr_operands = MAX(formula->nr_operands, index + 1);
	return emit(parser, FORMULA_OPERAND, index, index);
}

/* Takes the next @length bytes as a metric's name. */
static int parse_name(struct parser *parser, size_t length)
{
	char *name = strndup(parser->at, length);
	uint32_t id;
	int ret;

	if (!name)
		return fail_nomem(parser->err);
	ret = metrics_lookup(parser->metrics, name, &id, parser->err);
	free(name);
	parser->at += length;
	return ret ?: emit_metric(parser, id);
}

static bool ends_name(char next)
{
	return !next || isspace((unsigned char)next) || strchr("+-*/(),", next);
}

/* The length of the longest metric name that the text starts with, or 0. */
static size_t longest_name(const struct parser *parser)
{
	size_t longest = 0;

	for (uint32_t id = 0; id < prof_metrics_count(parser->metrics); id++) {
		const char *name = prof_metrics_get(parser->metrics, id)->name;
		size_t length = strlen(name);

		if (!length || strncasecmp(parser->at, name, length) != 0)
			continue;
		if (parser->at[length] == '#')
			length += 1 + strspn(parser->at + length + 1, "0123456789");
		if (ends_name(parser->at[length]))
			longest = MAX(longest, length);
	}
	return longest;
}

static int parse_arguments(struct parser *parser, const struct function *function)
{
	int left = parse_sum(parser), right = left;

	if (left >= 0 && function->binary)
		right = take(parser, ',') ? parse_sum(parser) : expected(parser, "a comma");
	if (right >= 0 && !take(parser, ')'))
		return expected(parser, "')'");
	return emit(parser, function->operation, left, right);
}

/* In the C locale, whatever the program's: a stored formula must read the same everywhere. */
static int parse_number(struct parser *parser)
{
	locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
	double number;
	char *end;
	int step;

	if (!plain)
		return fail_nomem(parser->err);
	number = strtod_l(parser->at, &end, plain);
	freelocale(plain);
	if (end == parser->at || !isfinite(number))
		return expected(parser, "a number");
	parser->at = end;
	step = emit(parser, FORMULA_NUMBER, 0, 0);
	if (step >= 0)
		parser->formula->steps[step].number = number;
	return step;
}

static int parse_quoted(struct parser *parser)
{
	const char *end = strchr(parser->at + 1, *parser->at);
	int step;

	if (!end)
		return fail(parser->err, -EINVAL, "formula '%s' lacks a closing quote",
			    parser->text);
	parser->at++;
	step = parse_name(parser, end - parser->at);
	parser->at = end + 1;
	return step;
}

static int parse_atom(struct parser *parser)
{
	size_t length;
	int step;

	if (take(parser, '(')) {
		step = parse_sum(parser);
		return step < 0 || take(parser, ')') ? step : expected(parser, "')'");
	}
	if (*parser->at == '"' || *parser->at == '\'')
		return parse_quoted(parser);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		length = strlen(functions[i].name);
		if (!strncasecmp(parser->at, functions[i].name, length) &&
		    *skip_spaces(parser->at + length) == '(') {
			parser->at = skip_spaces(parser->at + length) + 1;
			return parse_arguments(parser, &functions[i]);
		}
	}
	length = longest_name(parser);
	if (!length && (isdigit((unsigned char)*parser->at) || *parser->at == '.'))
		return parse_number(parser);
	length = length ?: strcspn(parser->at, " \t\r\n+*/(),");
	return length ? parse_name(parser, length) : expected(parser, "a number or a metric");
}

static int parse_factor(struct parser *parser)
{
	int step;

	if (++parser->nesting > MAX_NESTING)
		return too_large(parser);
	if (take(parser, '-')) {
		step = parse_factor(parser);
		step = emit(parser, FORMULA_NEGATE, step, step);
	} else {
		step = parse_atom(parser);
	}
	parser->nesting--;
	return step;
}

static int parse_product(struct parser *parser)
{
	int step = parse_factor(parser);

	while (step >= 0 && (take(parser, '*') || take(parser, '/'))) {
		enum formula_operation operation =
			parser->at[-1] == '*' ? FORMULA_MULTIPLY : FORMULA_DIVIDE;

		step = emit(parser, operation, step, parse_factor(parser));
	}
	return step;
}

static int parse_sum(struct parser *parser)
{
	int step = parse_product(parser);

	while (step >= 0 && (take(parser, '+') || take(parser, '-'))) {
		enum formula_operation operation =
			parser->at[-1] == '+' ? FORMULA_ADD : FORMULA_SUBTRACT;

		step = emit(parser, operation, step, parse_product(parser));
	}
	return step;
}

static int parse_whole(struct parser *parser)
{
	int step = parse_sum(parser);

	parser->at = skip_spaces(parser->at);
	return step >= 0 && *parser->at ? expected(parser, "an operator") : step;
}
/* NOLINTEND(misc-no-recursion) */

int formula_parse(const struct prof_metrics *metrics, const char *text, struct formula **out,
		  struct prof_error *err)
{
	struct parser parser = { .metrics = metrics, .text = text, .at = text, .err = err };
	int step;

	*out = NULL;
	parser.formula = calloc(1, sizeof(*parser.formula));
	if (!parser.formula)
		return fail_nomem(err);
	step = parse_whole(&parser);
	if (step < 0) {
		free(parser.formula);
		return step;
	}
	*out = parser.formula;
	return 0;
}

void formula_free(struct formula *formula)
{
	free(formula);
}

uint32_t formula_operands(const struct formula *formula, const uint32_t **metrics)
{
	*metrics = formula->operands;
	return formula->nr_operands;
}

uint32_t formula_steps(const struct formula *formula, const struct formula_step **steps)
{
	*steps = formula->steps;
	return formula->nr_steps;
}

/* A step's value, and its derivatives by its two arguments. */
struct result {
	double value, by_left, by_right;
};

static struct result calculate(enum formula_operation operation, double left, double right)
{
	switch (operation) {
	case FORMULA_ADD:
		return (struct result){ left + right, 1, 1 };
	case FORMULA_SUBTRACT:
		return (struct result){ left - right, 1, -1 };
	case FORMULA_MULTIPLY:
		return (struct result){ left * right, right, left };
	case FORMULA_DIVIDE:
		if (right == 0)
			return (struct result){ NAN, 0, 0 };
		return (struct result){ left / right, 1 / right, -left / right / right };
	case FORMULA_NEGATE:
		return (struct result){ -left, -1, 0 };
	case FORMULA_SQRT:
		return (struct result){ sqrt(left), left > 0 ? 0.5 / sqrt(left) : 0, 0 };
	case FORMULA_ABS:
		return (struct result){ fabs(left), left < 0 ? -1 : 1, 0 };
	default:
		if ((left < right) == (operation == FORMULA_MIN))
			return (struct result){ left, 1, 0 };
		return (struct result){ right, 0, 1 };
	}
}

/* Carries derivatives back from the result, so that a metric named twice counts as one error. */
static double propagate(const struct formula *formula, const struct result *results, int last,
			const struct quantity *operands)
{
	double by_step[MAX_STEPS], by_operand[FORMULA_MAX_OPERANDS], variance = 0;

	memset(by_step, 0, formula->nr_steps * sizeof(*by_step));
	memset(by_operand, 0, formula->nr_operands * sizeof(*by_operand));
	by_step[last] = 1;
	for (int i = last; i >= 0; i--) {
		const struct formula_step *step = &formula->steps[i];

		if (step->operation == FORMULA_OPERAND) {
			by_operand[step->left] += by_step[i];
		} else if (step->operation != FORMULA_NUMBER) {
			by_step[step->left] += by_step[i] * results[i].by_left;
			by_step[step->right] += by_step[i] * results[i].by_right;
		}
	}
	for (int i = 0; i < formula->nr_operands; i++)
		variance += by_operand[i] * by_operand[i] * operands[i].variance;
	return variance;
}

struct quantity formula_evaluate(const struct formula *formula, const struct quantity *operands)
{
	struct result results[MAX_STEPS];

	for (int i = 0;; i++) {
		const struct formula_step *step = &formula->steps[i];

		results[i] = (struct result){ 0 };
		if (step->operation == FORMULA_NUMBER)
			results[i].value = step->number;
		else if (step->operation == FORMULA_OPERAND)
			results[i].value =
				operands[step->left].known ? operands[step->left].value : NAN;
		else
			results[i] = calculate(step->operation, results[step->left].value,
					       results[step->right].value);
		if (!isfinite(results[i].value))
			return (struct quantity){ .known = false };
		if (i + 1 == formula->nr_steps)
			return (struct quantity){ results[i].value,
						  propagate(formula, results, i, operands), true };
	}
}
