// SPDX-License-Identifier: MIT
// A metric's costs over the threads chosen in the page. The intervals are those of views/values.c,
// which a selftest holds them to; Documentation/metrics.md derives them.
/* exported Measure */
"use strict";

const SIGMAS_95 = 1.959964;
const ENOUGH_SAMPLES = 10;
const UNSEEN_SAMPLES = 3;
const UNKNOWN = { value: NaN, variance: 0 };

// NaN stands for "no value", so that a minimum is not pulled to 0 by contexts that have none.
const JOINS = {
	add: { empty: 0, join: (a, b) => a + b },
	min: { empty: NaN, join: (a, b) => (b < a || Number.isNaN(a) ? b : a) },
	max: { empty: NaN, join: (a, b) => (b > a || Number.isNaN(a) ? b : a) },
};

// A formula's steps give their value, and its derivatives by their two arguments.
const STEPS = {
	add: (a, b) => [a + b, 1, 1],
	subtract: (a, b) => [a - b, 1, -1],
	multiply: (a, b) => [a * b, b, a],
	divide: (a, b) => [a / b, 1 / b, -a / b / b],
	negate: a => [-a, -1, 0],
	min: (a, b) => (a < b ? [a, 1, 0] : [b, 0, 1]),
	max: (a, b) => (a < b ? [b, 0, 1] : [a, 1, 0]),
	sqrt: a => [Math.sqrt(a), a > 0 ? 0.5 / Math.sqrt(a) : 0, 0],
	abs: a => [Math.abs(a), a < 0 ? -1 : 1, 0],
};

// One of the numbers at every node. The place after the last node is for what the export's filters
// dropped, which counts towards the whole alone.
class Field {
	constructor(tree, sums, index, threads, { empty, join }) {
		Object.assign(this, { empty, join, self: new Float64Array(tree.size + 1).fill(empty) });
		for (let i = 0; i < sums.length; i += 5) {
			if (!threads || threads.has(sums[i]))
				this.self[sums[i + 1]] = join(this.self[sums[i + 1]], sums[i + index]);
		}
		this.total = this.self.slice(0, tree.size);
		for (let node = tree.size - 1; node > 0; node--)
			this.total[tree.parent[node]] = join(this.total[tree.parent[node]], this.total[node]);
		this.whole = join(this.total[0], this.self[tree.size]);
		this.self = this.self.subarray(0, tree.size);
	}

	// "scope" is "self" or "total".
	over(scope, nodes) {
		return nodes.reduce((sum, node) => this.join(sum, this[scope][node]), this.empty);
	}
}

// A stored metric.
class Column {
	constructor(tree, stored, threads) {
		this.sampled = stored.sampled;
		this.value = new Field(tree, stored.sums, 2, threads, JOINS[stored.operation]);
		this.variance = new Field(tree, stored.sums, 3, threads, JOINS.add);
		this.count = new Field(tree, stored.sums, 4, threads, JOINS.add);
		this.counter = threads ? this.counterOf(stored, threads) : stored.counter;
	}

	// The threads' own records if they have any, else their part of the whole run's.
	counterOf({ counter, counters }, threads) {
		const own = counters.filter(record => threads.has(record.thread));
		const ran = own.filter(record => record.measured);
		const estimate = this.value.whole;

		if (own.length) {
			return {
				measured: ran.length > 0,
				estimate: ran.reduce((sum, record) => sum + record.estimate, 0),
				variance: ran.reduce((sum, record) => sum + record.variance, 0),
			};
		}
		if (!counter || !counter.estimate)
			return counter;
		return {
			measured: counter.measured && estimate !== 0,
			estimate,
			variance: counter.variance * Math.abs(estimate / counter.estimate),
		};
	}

	reaches(node) {
		return this.count.total[node] > 0 || Boolean(this.value.total[node]);
	}

	cost(scope, nodes) {
		const { counter } = this;
		const [value, count] = [this.value, this.count].map(field => field.over(scope, nodes));
		let own = this.variance.over(scope, nodes);
		const counted = counter && counter.measured && scope === "total" && nodes[0] === 0;
		let variance;

		if (counter && !this.count.whole && !this.value.whole &&
		    (!counter.measured || counter.estimate)) {
			return counted ? { value: counter.estimate, variance: counter.variance } : UNKNOWN;
		}
		if (!count && !value && this.count.whole)
			own = this.variance.whole / this.count.whole * (UNSEEN_SAMPLES / SIGMAS_95) ** 2;
		if (counter && counter.measured && this.value.whole) {
			const share = value / this.value.whole;

			variance = counter.variance * Math.abs(share) + (1 - share) ** 2 * own +
				share ** 2 * Math.max(this.variance.whole - own, 0);
		} else {
			variance = own;
		}
		return {
			value,
			variance,
			samples: this.sampled ? count : 0,
			thin: !counted && own > 0 && count < ENOUGH_SAMPLES,
		};
	}
}

// Each step carries its derivatives by every operand, so that one named twice is one error.
function evaluate(program, operands) {
	const results = [];

	for (const [operation, left, right, number] of program) {
		let result;

		if (operation === "number") {
			result = { value: number, slopes: operands.map(() => 0) };
		} else if (operation === "operand") {
			result = { value: operands[left].value, slopes: operands.map((_, i) => Number(i === left)) };
		} else {
			const [a, b] = [results[left], results[right]];
			const [value, byA, byB] = STEPS[operation](a.value, b.value);

			result = { value, slopes: a.slopes.map((slope, i) => byA * slope + byB * b.slopes[i]) };
		}
		if (!Number.isFinite(result.value))
			return UNKNOWN;
		results.push(result);
	}

	const { value, slopes } = results.pop() || { value: NaN, slopes: [] };

	return {
		value,
		variance: slopes.reduce((sum, slope, i) => sum + slope ** 2 * operands[i].variance, 0),
		thin: operands.some(operand => operand.thin),
	};
}

class Measure {
	// "threads" is a set of ids, or null for all.
	constructor(data, tree, metric, threads) {
		this.metric = metric;
		this.columns = metric.columns.map(index => new Column(tree, data.columns[index], threads));
		// What shares are of, or 0 where they would mean nothing.
		this.whole = metric.percent ? this.columns[0].value.total[0] : 0;
	}

	// Whether anything was charged to the node or below it.
	reaches(node) {
		return this.columns.some(column => column.reaches(node));
	}

	// The value is NaN if it is not known.
	cost(scope, nodes) {
		const operands = this.columns.map(column => column.cost(scope, nodes));
		const { value, variance, samples, thin } = this.metric.program ?
			evaluate(this.metric.program, operands) : operands[0];
		const interval = SIGMAS_95 * Math.sqrt(variance);

		return { value, interval, samples, thin: thin || interval > Math.abs(value) / 2 };
	}
}
