// SPDX-License-Identifier: GPL-2.0
"use strict";

// The packages are beside eslint itself, not beside this file.
const beside = require("module").createRequire(require("fs").realpathSync(process.argv[1]));
const globals = beside("globals");

module.exports = [
	beside("@eslint/js").configs.recommended,
	{
		rules: {
			eqeqeq: "error",
			"no-eval": "error",
			"no-implied-eval": "error",
			"no-shadow": "error",
			"no-var": "error",
			"prefer-const": ["error", { destructuring: "all" }],
			// Names are data.
			"no-restricted-properties": ["error", ...["html", "innerHTML", "outerHTML",
				"insertAdjacentHTML"].map(property => ({ property }))],
		},
	},
	{
		files: ["libprof/**"],
		languageOptions: { sourceType: "script", globals: { ...globals.browser, d3: "readonly" } },
	},
	{
		files: ["selftests/**"],
		languageOptions: { sourceType: "commonjs", globals: { ...globals.node, ...globals.browser } },
	},
];
