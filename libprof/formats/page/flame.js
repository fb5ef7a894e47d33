// SPDX-License-Identifier: MIT
// The flame graph, root at the top. Only the rows in view and the frames wide enough to see are
// drawn, so a redraw costs the same however large the tree is.
/* global amount, interval, percent, source */
/* exported Flame */
"use strict";

const FRAME_HEIGHT = 20;
const NARROWEST = 0.4; // pixels
const MODULE_HUES = [62, 245, 140, 98, 295, 195, 355];
const OTHER_MODULES = d3.hcl(75, 10, 80);
const SPECIAL_COLOURS = { marker: "#c9ccd1", partial: "#ff6f66", match: "#f060f0" };

class Flame {
	constructor(tree, showStatus) {
		this.tree = tree;
		this.showStatus = showStatus;
		this.scroller = d3.select("#flame").on("scroll", () => this.draw());
		this.canvas = this.scroller.select("canvas")
			.on("click", () => this.zoom(this.nodeAtPointer()))
			.on("mousemove", () => this.describe(this.nodeAtPointer()))
			.on("mouseleave", () => this.describe(undefined));
		this.focus = 0;
	}

	// A ratio or a maximum cannot be stacked: "widths" is then a column of another metric.
	show({ measure, widths, matches }) {
		Object.assign(this, { measure, widths, matches, total: widths.total });
		this.chooseColours();
		this.zoom(this.total[this.focus] > 0 ? this.focus : 0);
	}

	// The costliest modules get a colour each.
	chooseColours() {
		const { functions, func } = this.tree;
		const costs = new Map();

		this.widths.self.forEach((cost, node) => {
			const { module } = functions[func[node]];

			if (module && this.total[node])
				costs.set(module, cost + (costs.get(module) || 0));
		});

		const modules = [...costs.keys()].sort((a, b) => costs.get(b) - costs.get(a));

		this.colours = new Map(modules.slice(0, MODULE_HUES.length)
			.map((module, i) => [module, d3.hcl(MODULE_HUES[i], 35, 80)]));

		const others = modules.length > this.colours.size ? [["others", OTHER_MODULES]] : [];

		d3.select("#legend").selectAll("span").data([...this.colours, ...others]).join("span")
			.text(([module]) => module).style("border-color", ([, colour]) => colour);
	}

	colour(node) {
		const index = this.tree.func[node];
		const func = this.tree.functions[index];

		if (this.matches && this.matches[index])
			return SPECIAL_COLOURS.match;
		if (!func.module)
			return func.name === "[partial]" ? SPECIAL_COLOURS.partial : SPECIAL_COLOURS.marker;

		const shade = (index * 0.618) % 1;
		const { h, c, l } = this.colours.get(func.module) || OTHER_MODULES;
		const [chroma, lightness] = this.tree.inlined[node] ? [0.6 * c, l + 5] : [c, l - 2];

		return d3.hcl(h + 14 * shade - 7, chroma, lightness + 8 * shade).toString();
	}

	zoom(node) {
		if (node === undefined)
			return;
		this.focus = node;
		this.layOut();
		this.draw();
		this.showStatus(node ? "Click a caller, or press Esc, to zoom out" : "Click a frame to zoom");
	}

	// Fills this.rows[depth] with {node, x, width}, the focus and its callers at full width.
	layOut() {
		const { tree, total, focus } = this;

		this.width = this.scroller.node().clientWidth;
		this.rows = [];
		for (let node = focus; node >= 0; node = node ? tree.parent[node] : -1)
			this.rows.push([{ node, x: 0, width: this.width }]);
		this.rows.reverse();

		const scale = this.width / total[focus];

		for (let row = this.rows[tree.depth[focus]]; row.length;) {
			const next = [];

			for (let { node, x } of row) {
				for (node = tree.child[node]; node; node = tree.sibling[node]) {
					const width = Math.max(total[node] * scale, 0);

					if (width >= NARROWEST)
						next.push({ node, x, width });
					x += width;
				}
			}
			this.rows.push(next);
			row = next;
		}
		this.scroller.select(".extent").style("height", `${this.rows.length * FRAME_HEIGHT}px`);
	}

	draw() {
		const { scrollTop, clientHeight } = this.scroller.node();
		const height = Math.min(clientHeight, this.rows.length * FRAME_HEIGHT);
		const ratio = window.devicePixelRatio;
		const context = this.canvas
			.attr("width", this.width * ratio).style("width", `${this.width}px`)
			.attr("height", height * ratio).style("height", `${height}px`)
			.node().getContext("2d");
		const first = Math.floor(scrollTop / FRAME_HEIGHT);

		context.scale(ratio, ratio);
		context.font = `11px ${this.canvas.style("--mono")}`;
		context.textBaseline = "middle";

		const letter = context.measureText("m").width;

		this.rows.slice(first, first + height / FRAME_HEIGHT + 2).forEach((row, i) => {
			const y = (first + i) * FRAME_HEIGHT - scrollTop;

			context.globalAlpha = first + i < this.tree.depth[this.focus] ? 0.55 : 1;
			for (const { node, x, width } of row) {
				const room = Math.floor((width - 7) / letter);
				const name = this.tree.name(node);

				context.fillStyle = this.colour(node);
				context.fillRect(x, y, width > 2 ? width - 1 : width, FRAME_HEIGHT - 1);
				if (room < 3)
					continue;
				context.fillStyle = "#14171c";
				context.fillText(name.length > room ? `${name.slice(0, room - 1)}\u2026` : name,
					x + 3, y + FRAME_HEIGHT / 2, width - 5);
			}
		});
	}

	nodeAtPointer() {
		const [x, y] = d3.mouse(this.scroller.select(".extent").node());
		const row = this.rows[Math.floor(y / FRAME_HEIGHT)] || [];

		return (row.find(frame => x >= frame.x && x < frame.x + frame.width) || {}).node;
	}

	costLine(label, which, node) {
		const { unit } = this.measure.metric;
		const cost = this.measure.cost(which, [node]);

		if (cost.value === 0)
			return `${label}: none recorded`;

		const details = [
			percent(cost.value, this.measure.whole),
			cost.samples > 0 &&
				`${d3.format(",")(cost.samples)} sample${cost.samples === 1 ? "" : "s"}`,
			cost.thin && "too thin to trust",
		].filter(Boolean).join(", ");

		return `${label}: ${amount(cost.value, unit)} ${interval(cost, unit)}` +
			(details && ` (${details})`);
	}

	describe(node) {
		const tooltip = d3.select("#tooltip").property("hidden", node === undefined);

		if (node === undefined)
			return;

		const func = this.tree.functions[this.tree.func[node]];
		const place = [this.tree.inlined[node] && "inlined", func.module, source(func)];
		const { clientX, clientY } = d3.event;

		tooltip.style("left", 0).selectAll("div").data([
			func.name,
			place.filter(Boolean).join(" \u00b7 "),
			this.costLine("Total", "total", node),
			this.costLine("Self", "self", node),
		]).join("div").text(line => line);

		const { offsetWidth, offsetHeight } = tooltip.node();
		const below = clientY + 18 + offsetHeight < window.innerHeight;

		tooltip.style("left", `${Math.min(clientX + 12, window.innerWidth - offsetWidth - 8)}px`)
			.style("top", `${below ? clientY + 18 : clientY - offsetHeight - 8}px`);
	}
}
