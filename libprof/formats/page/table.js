// SPDX-License-Identifier: MIT
// The top-down, bottom-up and flat tables. A row's children are made when it is opened, and only
// the rows in view are in the document.
/* global amount, interval, percent, source */
/* exported Table, topDownRows, bottomUpRows, flatRows */
"use strict";

const ROW_HEIGHT = 22;
const DEEPEST_INDENT = 22;

// A row is {func, total, self, children}: two costs, and a function that makes the rows below.
function topDownRows(tree, measure, parent = 0) {
	const callees = node => tree.children(node).filter(child => measure.reaches(child));

	return callees(parent).map(node => ({
		node,
		func: tree.func[node],
		inlined: tree.inlined[node],
		total: measure.cost("total", [node]),
		self: measure.cost("self", [node]),
		children: callees(node).length ? () => topDownRows(tree, measure, node) : null,
	}));
}

// A call is a node, and "at", the ancestor that the chain of callers has come to.
function functionRows(tree, measure, calls, withCallers) {
	const groups = new Map();

	for (const call of calls) {
		if (!groups.has(tree.func[call.at]))
			groups.set(tree.func[call.at], []);
		groups.get(tree.func[call.at]).push(call);
	}
	return Array.from(groups, ([func, group]) => {
		const nodes = group.map(call => call.node);
		const callers = () => group.map(({ node, at }) => ({ node, at: tree.parent[at] }))
			.filter(call => call.at);

		return {
			func,
			inlined: group.every(call => tree.inlined[call.at]),
			total: measure.cost("total", tree.outermost(nodes)),
			self: measure.cost("self", nodes),
			children: withCallers && group.some(call => tree.parent[call.at]) ?
				() => functionRows(tree, measure, callers(), true) : null,
		};
	});
}

function allCalls(tree, measure) {
	return Array.from(tree.depthFirst).filter(node => node && measure.reaches(node))
		.map(node => ({ node, at: node }));
}

function bottomUpRows(tree, measure) {
	return functionRows(tree, measure, allCalls(tree, measure), true);
}

function flatRows(tree, measure) {
	return functionRows(tree, measure, allCalls(tree, measure), false);
}

class Table {
	constructor(tree, makeRows, order, showStatus) {
		Object.assign(this, { tree, makeRows, order, showStatus });
		this.scroller = d3.select("#table .scroller");
	}

	show(selection) {
		const { measure, matches, leadsToMatch } = selection;
		const topDown = this.makeRows === topDownRows;

		this.selection = selection;
		this.isShown = row => !matches ||
			(topDown ? leadsToMatch(row.node) : row.depth > 0 || matches[row.func]);
		this.rows = this.arrange(this.makeRows(this.tree, measure), 0);
		if (topDown)
			this.openHotPath();
		this.scroller.on("scroll", () => this.draw()).property("scrollTop", 0);
		this.drawHead();
		this.draw();
		this.showStatus(this.makeRows === flatRows ? "" : "Click a row to open it");
	}

	arrange(rows, depth) {
		const key = row => (Number.isFinite(row[this.order].value) ? row[this.order].value : 0);

		rows.forEach(row => { row.depth = depth; });
		return rows.filter(this.isShown).sort((a, b) => key(b) - key(a));
	}

	// Opens the costliest child of each row for as long as it has a tenth of the whole.
	openHotPath() {
		const { total } = this.selection.widths || { total: [] };
		const opened = [];
		const rest = [];
		let level = this.rows;

		while (level.length && level[0].children &&
		       (this.selection.matches ? !this.selection.matches[level[0].func] :
			       total[level[0].node] >= total[0] / 10)) {
			level[0].open = true;
			opened.push(level[0]);
			rest.push(level.slice(1));
			level = this.arrange(level[0].children(), opened.length);
		}
		this.rows = [opened, level, ...rest.reverse()].flat();
	}

	toggle(row) {
		const start = this.rows.indexOf(row) + 1;
		let end = start;

		if (!row.children || String(window.getSelection()))
			return;
		while (end < this.rows.length && this.rows[end].depth > row.depth)
			end++;
		row.open = !row.open;
		this.rows = this.rows.slice(0, start).concat(
			row.open ? this.arrange(row.children(), row.depth + 1) : [], this.rows.slice(end));
		this.draw();
	}

	drawHead() {
		const columns = [["Total", "total"], ["95% CI"], ["Self", "self"], ["95% CI"],
			["Function"], ["Module"], ["Source"]];

		d3.select("#table .head").selectAll("div").data(columns).join("div")
			.text(([title, order]) => (order === this.order ? `${title} \u25be` : title))
			.classed("cost", ([, order]) => order)
			.classed("sorted", ([, order]) => order === this.order)
			.on("click", ([, order]) => {
				this.order = order || this.order;
				this.show(this.selection);
			});
	}

	drawCost(lines, which) {
		const { metric: { unit, additive }, whole } = this.selection.measure;
		const share = row => (row[which].value ? percent(row[which].value, whole) : "");
		const cell = lines.append("div").attr("class", `cost ${which}`)
			.classed("thin", row => row[which].thin)
			.attr("title", row => (row[which].thin ? "Too thin to trust" : null))
			.style("--share", row => (whole ? `${Math.max(100 * row[which].value / whole, 0)}%` : "0%"));

		cell.append("span").text(share);
		cell.append("span").text(row =>
			(additive && !row[which].value ? "" : amount(row[which].value, unit)));
		lines.append("div").attr("class", "interval")
			.text(row => (row[which].value ? interval(row[which], unit) : ""));
	}

	draw() {
		const extent = this.scroller.select(".extent")
			.style("height", `${this.rows.length * ROW_HEIGHT}px`);
		const { scrollTop, clientHeight } = this.scroller.node();
		const first = Math.floor(scrollTop / ROW_HEIGHT);
		const rows = this.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2);
		const func = row => this.tree.functions[row.func];
		const { matches } = this.selection;

		// Deep in the tree, the indents slide left so that the deepest row in view stays readable.
		const depths = rows.map(row => row.depth);
		const shift = Math.max(0, Math.max(...depths) - DEEPEST_INDENT);
		const lines = extent.text("").selectAll("div").data(rows).join("div")
			.attr("class", "row")
			.classed("match", row => matches && matches[row.func])
			.attr("aria-expanded", row => (row.children ? Boolean(row.open) : null))
			.style("top", (row, i) => `${(first + i) * ROW_HEIGHT}px`)
			.on("click", row => this.toggle(row));

		this.drawCost(lines, "total");
		this.drawCost(lines, "self");
		lines.append("div").attr("class", "name").attr("title", row => func(row).name)
			.style("padding-left", row => `${Math.max(row.depth - shift, 0) * 9}px`)
			.text(row => func(row).name + (row.inlined ? " (inlined)" : ""));
		lines.append("div").attr("class", "module").text(row => func(row).module);
		lines.append("div").attr("class", "source").attr("title", row => func(row).file)
			.text(row => source(func(row)));
	}
}
