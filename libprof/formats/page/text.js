// SPDX-License-Identifier: MIT
// Numbers and places as people read them.
/* exported count, percent, amount, interval, source */
"use strict";

const UNIT_SYMBOLS = new Map([["ns", "s"], ["bytes", "B"]]);
const count = d3.format(",");

function percent(part, whole) {
	if (!whole)
		return "";
	return part / whole > 0 && part / whole < 0.0005 ? "<0.1%" : d3.format(".1%")(part / whole);
}

function amount(value, unit) {
	if (!Number.isFinite(value))
		return "\u2013";
	if (unit === "address")
		return `0x${value.toString(16)}`;
	if (unit === "ns" && Math.abs(value) >= 1e12)
		return `${d3.format(",.0f")(value / 1e9)} s`;

	const scaled = unit === "ns" ? value / 1e9 : value;
	const symbol = UNIT_SYMBOLS.get(unit) || "";

	if (!symbol && Math.abs(value) < 1e4)
		return d3.format(Number.isInteger(value) ? "," : ".3r")(value);
	return (value ? d3.format(".3s")(scaled) : "0").replace(/[a-z\u00b5]?$/i, ` $&${symbol}`);
}

function interval(cost, unit) {
	return cost.interval > 0 ? `\u00b1 ${amount(cost.interval, unit)}` : "";
}

function source(func) {
	return func.file.replace(/.*\//, "") + (func.file && func.line ? `:${func.line}` : "");
}
