#!/usr/bin/env node
// SPDX-License-Identifier: GPL-2.0
// Opens the HTML page, and speedscope with our exports, in headless Chromium. $CHROMIUM names
// another browser, and $SCREENSHOTS a directory that gets a picture of each test's last page.
"use strict";

const assert = require("assert/strict");
const { execFileSync, spawnSync } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { pathToFileURL } = require("url");

const UNAVAILABLE = 77;
const OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
	"--disable-background-networking", "--disable-component-update"];
const installed = spawnSync(path.join(__dirname, "install-readers"), { encoding: "utf8" });
const packaged = name => path.join(installed.stdout.trim(), "node_modules", name);

function exported(format, example, ...options) {
	const file = path.resolve(`${example}.${format}`);

	execFileSync(path.join(__dirname, "../../bin/profctl"),
		["export", "--format", format, "-o", file, ...options, `${example}.prof`]);
	return file;
}

const lines = file => fs.readFileSync(file, "utf8").trimEnd().split("\n");
const hostileNames = () => lines(exported("folded", "hostile"))
	.map(line => line.slice("main;".length, line.lastIndexOf(" ")).replaceAll("\\x3b", ";"));

const chooseTab = (page, title) => page.dispatchEvent(`#tabs >> text="${title}"`, "click");

async function openPage(page, example, tab, ...options) {
	await page.goto(pathToFileURL(exported("html", example, ...options)).href);
	await chooseTab(page, tab);
}

// The given cells of each row in view, joined by "|".
const rows = (page, ...cells) => page.$$eval(".extent .row", (found, selectors) =>
	found.map(row => selectors.map(cell => row.querySelector(cell).textContent.trim()).join("|")),
cells);
const TOTAL = ".total :last-child";
const SELF = ".self :last-child";

async function pointAt(page, share, depth) {
	const box = await page.locator("canvas").boundingBox();

	await page.mouse.move(box.x + share * box.width, box.y + depth * 20 + 10);
	return page.locator("#tooltip div").allTextContents();
}

async function click(page) {
	await page.mouse.down();
	await page.mouse.up();
}

// Returns the profiles as speedscope understood them: it saves each as a list of events.
async function openInSpeedscope(page, file) {
	await page.goto(pathToFileURL(packaged("speedscope/dist/release/index.html")).href);
	await page.setInputFiles("input[type=file]", file);
	await page.getByText("Sandwich").waitFor();

	const [download] = await Promise.all([page.waitForEvent("download"),
		page.getByText("Export").click()]);
	const { profiles, shared } = JSON.parse(fs.readFileSync(await download.path()));

	return new Map(profiles.map(({ name, events }) => {
		const stack = [];
		const spans = [];

		events.forEach(({ type, frame, at }, i) => {
			if (type === "O")
				stack.push(shared.frames[frame].name);
			else
				stack.pop();
			if (stack.length && events[i + 1].at > at)
				spans.push({ stack: [...stack], at, length: events[i + 1].at - at });
		});
		return [name, spans];
	}));
}

const asFolded = spans => spans.map(({ stack, length }) => `${stack.join(";")} ${length}`).sort();

const tests = {
	async flame_graph_describes_and_zooms(page) {
		await openPage(page, "solver", "Flame graph");

		const dot = await pointAt(page, 0.5, 4);

		assert.equal(dot[0], "dot");
		assert.equal(dot[1], "inlined \u00b7 solver \u00b7 vec.h:5");
		assert.match(dot[2], /^Total: 600 ms \u00b1 .* ms \(60.0%, 600 samples\)$/);
		assert.equal((await pointAt(page, 0.9, 1))[0], "worker");
		await click(page);
		assert.equal((await pointAt(page, 0.1, 1))[0], "worker");
		await page.keyboard.press("Escape");
		assert.equal((await pointAt(page, 0.01, 1))[0], "[partial]");
	},

	async search_counts_each_path_once(page) {
		await openPage(page, "solver", "Flame graph");
		await page.keyboard.type("/SOLVE|dot");
		assert.match(await page.textContent("#status"), /95.0%/);
		await page.fill("#search", "exp(");
		assert.match(await page.textContent("#status"), / 0.0%/);
		await page.fill("#search", "exp");
		await chooseTab(page, "Top-down");
		assert.deepEqual(await rows(page, ".name"), ["_start", "main", "solve", "exp"]);
	},

	async tables_add_up(page) {
		await openPage(page, "solver", "Top-down");
		assert.deepEqual((await rows(page, ".name", TOTAL, SELF)).slice(0, 6), [
			"_start|770 ms|", "main|770 ms|", "solve|750 ms|", "dot (inlined)|600 ms|600 ms",
			"exp|100 ms|100 ms", "solve|50.0 ms|"]);
		await chooseTab(page, "Bottom-up");
		await page.click(".extent .row >> nth=0");
		await page.click(".extent .row >> nth=1");
		assert.deepEqual((await rows(page, ".name", SELF)).slice(0, 5), [
			"dot (inlined)|800 ms", "solve|800 ms", "main|600 ms", "worker|200 ms", "exp|100 ms"]);
		await page.click(".extent .row:has-text('50.0 ms')");
		assert.ok((await rows(page, ".name", TOTAL, SELF)).includes("solve|50.0 ms|50.0 ms"));
		await chooseTab(page, "Flat");
		await page.click(".head >> text=Total");
		assert.equal((await rows(page, ".name", TOTAL, SELF))[0], "solve|950 ms|50.0 ms");
	},

	async menus_choose_metric_rank_and_thread(page) {
		const first = async () => (await rows(page, ".name", SELF))[0];

		await openPage(page, "solver", "Flat");
		await page.selectOption("#rank", "0");
		assert.equal(await first(), "dot (inlined)|600 ms");
		await page.selectOption("#thread", "rank 0: helper (101)");
		assert.equal(await first(), "dot (inlined)|200 ms");
		await page.selectOption("#rank", "All");
		for (const [metric, row] of [["io.bytes", "main|10.0 GB"], ["peak", "dot (inlined)|9"],
			["cycles_per_ms", "dot (inlined)|1,125"]]) {
			await page.selectOption("#metric", metric);
			assert.equal(await first(), row);
		}
		await page.selectOption("#metric", "misses");
		assert.equal(await page.innerText("main"), "misses was not measured.");
	},

	// The page works out intervals itself, after its own choice of threads.
	async intervals_agree_with_the_librarys(page) {
		await openPage(page, "solver", "Flat", "--ignore", "worker");
		for (const [metric, rank] of [["cputime"], ["cycles"], ["cycles", "0"], ["cycles", "1"],
			["cycles_per_ms"], ["cycles_per_ms", "0"]]) {
			const [head, ...body] = lines(exported("csv", "solver", "--by-function", "--ignore",
				"worker", "-m", metric, ...(rank ? ["--rank", rank] : []))).map(l => l.split(","));
			const column = head.indexOf(`"${metric} inclusive ci95"`);

			await page.selectOption("#metric", metric);
			await page.selectOption("#rank", rank || "All");

			const seen = await page.$$eval(".extent .row", found => found.map(row =>
				[row.querySelector(".name").title, row.__data__.total.interval]));

			assert.ok(seen.length >= 4);
			for (const [name, interval] of seen) {
				const expected = body.find(cells => cells[3] === `"${name}"`)[column];

				assert.ok(Math.abs((interval || 0) - expected) <= 1e-4 * expected,
					`${metric} of ${name}: ${interval}, not ${expected}`);
			}
		}
	},

	async quality_is_shown(page) {
		await openPage(page, "solver", "Quality");
		assert.match(await page.innerText("#summary"), /1,970 samples\s1.0% partial paths\s0.4% lost/);
		assert.match(await page.innerText("#quality"), /no unwind data\s+libm.so.6\s+20\s/);
	},

	async hostile_names_stay_text(page) {
		await openPage(page, "hostile", "Flame graph");
		assert.ok(hostileNames().includes((await pointAt(page, 0.5, 2))[0]));
		for (const tab of ["Top-down", "Bottom-up", "Quality", "Flat"]) {
			await chooseTab(page, tab);
			assert.equal(await page.locator("img").count(), 0);
		}
		assert.deepEqual(await page.locator(".extent .name").allTextContents(),
			[...hostileNames(), "main"]);
		assert.match(await page.title(), /^="'<\/script><img/);
		assert.equal(await page.evaluate("amount(7, 'constructor')"), "7");
	},

	// Also prints the CPU time of each step on the page's thread.
	async a_large_profile_makes_a_small_document(page) {
		const session = await page.context().newCDPSession(page);
		const seconds = async () => (await session.send("Performance.getMetrics")).metrics
			.find(metric => metric.name === "TaskDuration").value;
		const timed = async (what, step) => {
			const before = await seconds();

			await step();
			console.log(`# ${what}: ${Math.round((await seconds() - before) * 1000)} ms`);
			assert.ok(await page.locator("*").count() < 1000);
		};

		await page.goto("about:blank");
		await session.send("Performance.enable", { timeDomain: "threadTicks" });
		await timed("open", () => page.goto(pathToFileURL(exported("html", "large")).href));
		assert.ok(await page.evaluate("tree.size") > 100000);
		await page.locator("#flame").evaluate(flame => { flame.scrollTop = 4000 * 20; });
		assert.equal((await pointAt(page, 0.1, 3))[0], "descend");
		await timed("zoom", () => click(page));
		await timed("search", () => page.fill("#search", "d"));
		await page.fill("#search", "");
		for (const tab of ["Top-down", "Bottom-up", "Flat"])
			await timed(tab, () => chooseTab(page, tab));
		assert.equal((await rows(page, ".name", TOTAL))[0], "descend|50.0 s");
	},

	async a_crowd_of_ranks_is_summed(page) {
		await openPage(page, "crowd", "Quality");
		assert.match(await page.innerText("body"), /2.00 M calls[^]*The threads are summed/);
		assert.ok(await page.isHidden("#rank"));
		await openPage(page, "crowd", "Quality", "--rank", "0-9");
		assert.equal(await page.locator("#rank option").count(), 11);
	},

	async speedscope_reads_threads_and_the_timeline(page) {
		const file = exported("speedscope", "solver");
		const profiles = await openInSpeedscope(page, file);
		const Ajv = require(packaged("ajv"));
		const schema = require(packaged("speedscope/dist/release/file-format-schema.json"));

		assert.ok(new Ajv().validate(schema, JSON.parse(fs.readFileSync(file))));
		assert.deepEqual(asFolded(profiles.get("cputime: all threads")),
			lines(exported("folded", "solver")).sort());
		assert.deepEqual(asFolded(profiles.get("cputime: rank 0: helper (101)")),
			["worker;solve;dot 200000000"]);
		assert.deepEqual(profiles.get("timeline: rank 0: solver (100)")
			.map(({ stack, at, length }) => [stack.at(-1), at / 1e6, length / 1e6]),
		[["dot", 1, 3], ["exp", 4, 1], ["dot", 20, 1], ["[blocked]", 21, 70]]);
	},

	async speedscope_reads_hostile_names_and_folded_stacks(page) {
		const [timeline] = (await openInSpeedscope(page, exported("speedscope", "hostile"))).values();
		const folded = exported("folded", "hostile");
		const [stacks] = (await openInSpeedscope(page, folded)).values();

		assert.deepEqual(timeline.map(span => span.stack[1]), hostileNames());
		assert.deepEqual(asFolded(stacks), lines(folded).sort());
	},
};

async function newPage(browser, trouble) {
	const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });

	page.setDefaultTimeout(60000);
	page.on("pageerror", error => trouble.push(error.stack));
	page.on("dialog", dialog => trouble.push("a name ran as a script") && dialog.dismiss());
	await page.route(/^https?:/, route => trouble.push(route.request().url()) && route.abort());
	return page;
}

async function check(page, name, trouble) {
	trouble.length = 0;
	try {
		await tests[name](page);
	} catch (error) {
		trouble.push(error.stack);
	}
	if (process.env.SCREENSHOTS)
		await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
	trouble.forEach(text => console.log(text.replace(/^/gm, "# ")));
	return !trouble.length;
}

async function main() {
	const names = Object.keys(tests);
	const executablePath = process.env.CHROMIUM || process.env.PATH.split(":")
		.map(folder => path.join(folder, "chromium")).find(fs.existsSync);

	console.log(`TAP version 13\n1..${names.length}`);
	if (!executablePath || installed.status === UNAVAILABLE) {
		names.forEach((name, i) => console.log(`ok ${i + 1} ${name} # SKIP no chromium or npm`));
		return;
	}
	assert.equal(installed.status, 0, installed.stderr);

	const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "pmuprof-"));
	const browser = await require(packaged("playwright-core")).chromium
		.launch({ executablePath, args: OFFLINE });

	try {
		const trouble = [];
		const page = await newPage(browser, trouble);

		process.chdir(scratch);
		execFileSync(path.join(__dirname, "save_examples"), ["solver", "hostile", "large", "crowd"]);
		for (const [i, name] of names.entries()) {
			const passed = await check(page, name, trouble);

			console.log(`${passed ? "ok" : "not ok"} ${i + 1} ${name}`);
			process.exitCode ||= Number(!passed);
		}
	} finally {
		await browser.close();
		fs.rmSync(scratch, { recursive: true });
	}
}

main();
