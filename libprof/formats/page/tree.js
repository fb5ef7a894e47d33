// SPDX-License-Identifier: MIT
// The calling context tree. Nothing recurses over it: a path may be thousands of frames deep.
/* exported Tree */
"use strict";

// Node 0 is the root, and a parent's index is below its children's.
class Tree {
	constructor(data) {
		const field = index => new Int32Array(this.size).map((_, node) => data.nodes[3 * node + index]);

		this.size = data.nodes.length / 3;
		[this.parent, this.func, this.inlined] = [0, 1, 2].map(field);
		this.functions = data.functions.map(([name, module, file, line]) =>
			({ name, module, file, line }));
		this.depth = new Int32Array(this.size);
		this.child = new Int32Array(this.size);
		this.sibling = new Int32Array(this.size);

		const byName = Int32Array.from(this.parent.keys()).subarray(1)
			.sort((a, b) => compare(this.name(b), this.name(a)));

		for (const node of byName) {
			this.sibling[node] = this.child[this.parent[node]];
			this.child[this.parent[node]] = node;
		}
		for (let node = 1; node < this.size; node++)
			this.depth[node] = this.depth[this.parent[node]] + 1;
		this.arrangeDepthFirst();
	}

	name(node) {
		return this.functions[this.func[node]].name;
	}

	children(node) {
		const children = [];

		for (let child = this.child[node]; child; child = this.sibling[child])
			children.push(child);
		return children;
	}

	// Depth first, the nodes below one come right after it: this.place has each one's position.
	arrangeDepthFirst() {
		this.span = new Int32Array(this.size).fill(1);
		this.place = new Int32Array(this.size);
		this.depthFirst = new Int32Array(this.size);
		for (let node = this.size - 1; node > 0; node--)
			this.span[this.parent[node]] += this.span[node];
		for (let node = 0; node < this.size; node++) {
			let next = this.place[node] + 1;

			this.depthFirst[this.place[node]] = node;
			for (let child = this.child[node]; child; child = this.sibling[child]) {
				this.place[child] = next;
				next += this.span[child];
			}
		}
	}

	// Of nodes in depth-first order, those that are below no other: recursion counts once.
	outermost(nodes) {
		let end = 0;

		return nodes.filter(node => {
			const outside = this.place[node] >= end;

			if (outside)
				end = this.place[node] + this.span[node];
			return outside;
		});
	}
}

function compare(a, b) {
	return a < b ? -1 : Number(a > b);
}
