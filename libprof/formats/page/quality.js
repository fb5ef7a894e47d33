// SPDX-License-Identifier: MIT
// How far the profile can be trusted: the line under the title, and the Quality tab.
/* global count, percent */
/* exported Quality */
"use strict";

class Quality {
	constructor({ quality, metrics }, showStatus) {
		Object.assign(this, { quality, metrics, showStatus });
	}

	summarise(metric, total) {
		const { backend, samples, lost, thinned, throttled, partial, notes } = this.quality;
		const items = [
			[total, metric],
			[count(samples), samples === 1 ? "sample" : "samples"],
			[percent(partial, samples) || "0%", "partial paths", partial > samples / 100],
			[percent(lost, samples + lost + thinned) || "0%", "lost", lost > 0],
			thinned > 0 && [count(thinned), "thinned"],
			throttled > 0 && [count(throttled), "throttled", true],
			[backend, "backend"],
			notes.length > 0 && [notes.length, "to note under Quality", true],
		];
		const entries = d3.select("#summary").text("").selectAll("li").data(items.filter(Boolean))
			.join("li").classed("warning", ([, , warning]) => warning);

		entries.append("b").text(([value]) => value);
		entries.append("span").text(([, label]) => ` ${label}`);
	}

	table(title, head, rows) {
		if (!rows.length)
			return;
		d3.select("#quality").append("h2").text(title);

		const table = d3.select("#quality").append("table");

		table.append("tr").selectAll("th").data(head).join("th").text(String);
		table.selectAll(".entry").data(rows).join("tr")
			.selectAll("td").data(row => row).join("td").text(String);
	}

	show() {
		const { samples, lost, thinned, throttled, partial, cuts, notes } = this.quality;

		d3.select("#quality").text("");
		this.table("Notes", [], notes.map(note => [note]));
		this.table("Samples", [], [
			["Recorded", count(samples), ""],
			["Partial", count(partial), "recorded, but the path does not reach an entry point"],
			["Lost", count(lost), "produced, but never delivered"],
			["Thinned", count(thinned), "skipped to bound the cost; the others weigh more for it"],
			["Throttled", count(throttled), "times that the kernel paused sampling"],
		]);
		this.table("Partial paths", ["Reason", "Module", "Samples", "Share", "Cure"],
			cuts.sort((a, b) => b.samples - a.samples).map(cut => [cut.reason, cut.module,
				count(cut.samples), percent(cut.samples, samples), cut.cure]));
		this.table("Metrics", ["Name", "Unit", "Time on a counter", "Description"],
			this.metrics.map(({ name, unit, measured, share, description }) => [name, unit,
				measured ? percent(share, share !== null) : "not measured", description]));
		this.showStatus("These counts cover the whole run");
	}
}
