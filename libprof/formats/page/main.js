// SPDX-License-Identifier: MIT
// Joins the controls to the views. Names reach the document only as text, never as markup.
/* global Tree, Measure, Flame, Table, topDownRows, bottomUpRows, flatRows, Quality */
/* global amount, interval, percent */
"use strict";

const data = JSON.parse(d3.select("#data").text());
const { about } = data;
const tree = new Tree(data);
const showStatus = text => d3.select("#status").text(text);
const flame = new Flame(tree, showStatus);
const quality = new Quality(about, showStatus);
const VIEWS = [
	{ title: "Flame graph", section: "flame", view: flame },
	{ title: "Top-down", section: "table", view: new Table(tree, topDownRows, "total", showStatus) },
	{ title: "Bottom-up", section: "table", view: new Table(tree, bottomUpRows, "self", showStatus) },
	{ title: "Flat", section: "table", view: new Table(tree, flatRows, "self", showStatus) },
	{ title: "Quality", section: "quality", view: quality },
];
const selection = {};
let current = VIEWS[0];

const chosen = id => d3.select(`#${id} option:checked`).datum();

// "All" is null. A menu with nothing to choose between is hidden.
function fillMenu(id, items, label) {
	const menu = d3.select(`#${id}`).text("");

	menu.selectAll("option").data(items).join("option")
		.text(item => (item === null ? "All" : label(item)));
	menu.node().parentNode.hidden = id !== "metric" && items.length <= 2;
}

function fillThreads() {
	const rank = chosen("rank");

	fillMenu("thread", [null, ...about.threads.filter(thread => rank === null || thread.rank === rank)],
		thread => thread.label);
}

function measureSelection() {
	const [metric, rank, thread] = ["metric", "rank", "thread"].map(chosen);
	const threads = rank === null && thread === null ? null : new Set(about.threads
		.filter(other => (thread ? other === thread : other.rank === rank)).map(other => other.id));
	const measureOf = which => new Measure(data, tree, which, threads);
	const stackable = metric.additive ? metric :
		about.metrics.find(other => other.additive && other.measured);

	selection.measure = measureOf(metric);
	selection.stacked = stackable;
	selection.widths = stackable &&
		(stackable === metric ? selection.measure : measureOf(stackable)).columns[0].value;
}

// The text is looked for as it stands, since C++ names are full of ( and *, and as an expression.
function search() {
	const text = d3.select("#search").property("value").trim();
	const leads = new Uint8Array(tree.size);
	let pattern = null;

	try {
		pattern = new RegExp(text, "i");
	} catch (error) {
		if (!(error instanceof SyntaxError))
			throw error;
	}
	selection.matches = text && tree.functions.map(({ name }, index) => index > 0 &&
		(name.toLowerCase().includes(text.toLowerCase()) || (pattern && pattern.test(name))));
	if (!text)
		return;

	const inside = new Uint8Array(tree.size);

	for (let node = 1; node < tree.size; node++)
		inside[node] = selection.matches[tree.func[node]] || inside[tree.parent[node]];
	for (let node = tree.size - 1; node > 0; node--)
		leads[tree.parent[node]] |= leads[node] |= inside[node];
	selection.leadsToMatch = node => leads[node];
	selection.matched = Array.from(inside.keys()).filter(node => inside[node]);
}

function whyEmpty(whole) {
	const { measure, widths } = selection;
	const { name } = measure.metric;

	if (!measure.reaches(0) && Number.isNaN(whole.value))
		return `${name} was not measured.`;
	if (!measure.reaches(0))
		return whole.value ? `${name} was counted, but not by context.` : `No ${name} here.`;
	return current.view === flame && !widths ? `${name} does not add up over paths.` : "";
}

function render() {
	const { measure, matches, stacked } = selection;
	const { name, unit, additive } = measure.metric;
	const whole = measure.cost("total", [0]);
	const empty = current.view === quality ? "" : whyEmpty(whole);

	d3.select("#tabs").selectAll("button").attr("aria-selected", tab => tab === current);
	d3.selectAll("section").property("hidden", true);
	d3.selectAll("#legend, #status").text("");
	d3.select("#empty").text(empty).property("hidden", !empty);
	quality.summarise(name, `${amount(whole.value, unit)} ${interval(whole, unit)}`);
	if (empty)
		return;
	d3.select(`#${current.section}`).property("hidden", false);
	current.view.show(selection);
	if (matches && measure.whole && current.view !== quality) {
		const { value } = measure.cost("self", selection.matched);

		showStatus(`Matches and their callees: ${percent(value, measure.whole)}`);
	} else if (!additive && current.view === flame) {
		showStatus(`Widths show ${stacked.name}; point at a frame for ${name}`);
	}
}

function update(...steps) {
	return () => {
		steps.forEach(step => step());
		render();
	};
}

const ranks = [...new Set(about.threads.map(thread => thread.rank))].filter(rank => rank >= 0);

document.title = `${about.title} \u2013 pmuprof`;
d3.select("#title").text(about.title);
d3.select("#tabs").selectAll("button").data(VIEWS).join("button").attr("role", "tab")
	.text(tab => tab.title)
	.on("click", tab => {
		current = tab;
		render();
	});
fillMenu("metric", about.metrics, metric => metric.name);
fillMenu("rank", [null, ...ranks.sort((a, b) => a - b)], String);
d3.select("#metric").on("change", update(measureSelection));
d3.select("#rank").on("change", update(fillThreads, measureSelection));
d3.select("#thread").on("change", update(measureSelection));
d3.select("#search").on("input", update(search));
d3.select(window).on("resize", render).on("keydown", () => {
	if (d3.event.key === "Escape") {
		flame.focus = 0;
		render();
	} else if (d3.event.key === "/" && d3.event.target.id !== "search") {
		d3.event.preventDefault();
		d3.select("#search").node().focus();
	}
});
update(fillThreads, measureSelection, search)();
