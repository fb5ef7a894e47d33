/* SPDX-License-Identifier: MIT */
/*
 * Formulas over metrics: numbers, + - * /, parentheses, min(a, b), max(a, b), sqrt(a), abs(a) and
 * metric names. A name is written bare, and the longest one that fits is taken, so that
 * "cache-misses/cycles:u" reads as meant; or in quotes.
 */
#ifndef MODEL_FORMULA_H
#define MODEL_FORMULA_H

#include <stdbool.h>

#include <prof/metrics.h>

/* A 95% interval reaches this many standard deviations to each side. */
#define SIGMAS_95 1.959964

struct quantity {
	double value;
	double variance;
	bool known; /* false if not measured, or undefined as x / 0 is */
};

enum formula_operation {
	FORMULA_NUMBER,
	FORMULA_OPERAND,
	FORMULA_ADD,
	FORMULA_SUBTRACT,
	FORMULA_MULTIPLY,
	FORMULA_DIVIDE,
	FORMULA_NEGATE,
	FORMULA_MIN,
	FORMULA_MAX,
	FORMULA_SQRT,
	FORMULA_ABS,
};

struct formula_step {
	enum formula_operation operation;
	/* Earlier steps, the same one twice for one argument. For an operand, its index. */
	int left, right;
	double number;
};

struct formula;

/* Derived metrics that @text names are expanded, so that every operand is a stored metric. */
int formula_parse(const struct prof_metrics *metrics, const char *text, struct formula **out,
		  struct prof_error *err);
void formula_free(struct formula *formula);

#define FORMULA_MAX_OPERANDS 128

/* The distinct metrics that it reads. Returns how many. */
uint32_t formula_operands(const struct formula *formula, const uint32_t **metrics);

/* Its program, whose last step is the result. Returns how many steps. */
uint32_t formula_steps(const struct formula *formula, const struct formula_step **steps);

/*
 * @operands are in the order of formula_operands(). The variance is propagated to first order,
 * taking the errors of different metrics as independent.
 */
struct quantity formula_evaluate(const struct formula *formula, const struct quantity *operands);

#endif /* MODEL_FORMULA_H */
