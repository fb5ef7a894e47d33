# SPDX-License-Identifier: GPL-2.0
"""A strict reader of HPCToolkit's version 4 database, written from its FORMATS.md.

It shares nothing with the writer, and checks every rule of the specification that it passes.
"""

import math
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Optional

FUNCTION, LOOP, LINE, INSTRUCTION, ENTRY = range(5)
LEXICAL, CALL, INLINED_CALL = range(3)
CUSTOM_SCOPE, POINT_SCOPE, EXECUTION_SCOPE, TRANSITIVE_SCOPE = range(4)
COMBINE = (sum, min, max)


class Invalid(Exception):
    """The database breaks the specification."""


def require(condition: object, rule: str) -> None:
    if not condition:
        raise Invalid(rule)


class File:
    def __init__(self, path: Path, kind: bytes, footer: bytes, sections: str) -> None:
        self.data = path.read_bytes()
        require(self.data[:15] == b"HPCTOOLKIT" + kind + b"\4", f"header of {path.name}")
        require(self.data[-8:] == footer, f"footer of {path.name}")
        self.sections: dict[str, range] = {}
        for index, name in enumerate(sections.split()):
            size, start = self.read("QQ", 16 + 16 * index)
            require(start + size <= len(self.data) - 8, f"section {name} is inside the file")
            self.sections[name] = range(start, start + size)

    def read(self, layout: str, at: int, section: str = "", align: int = 8) -> tuple[Any, ...]:
        require(at % align == 0, f"{layout} at {at} is aligned")
        if section:
            self.inside(at, struct.calcsize("<" + layout), section)
        return struct.unpack_from("<" + layout, self.data, at)

    def inside(self, at: int, size: int, section: str) -> None:
        span = self.sections[section]
        require(at in span and at + size <= span.stop, f"{at} is inside section {section}")

    def head(self, layout: str, section: str) -> tuple[Any, ...]:
        return self.read(layout, self.sections[section].start, section)

    def string(self, at: int, section: str) -> str:
        end = self.data.index(0, at)
        self.inside(at, end + 1 - at, section)
        return self.data[at:end].decode()

    def sparse(self, at: int, outer: str, inner: str) -> Iterator[tuple[int, int, float]]:
        """Yields (outer id, inner id, value); the arguments are the ids' struct codes."""
        total, values, count, indices = self.read(f"QQ{outer}{'4x' if outer == 'I' else '6x'}Q", at)
        inner_size, outer_size = struct.calcsize(inner), struct.calcsize(outer)
        if total:
            require(0 <= indices - values - total * (inner_size + 8) < 8, "indices follow values")
        index = [self.read(outer + "Q", indices + i * (outer_size + 8), align=outer_size)
                 for i in range(count)]
        require(all(a[0] < b[0] for a, b in zip(index, index[1:])), "indices are sorted")
        for (key, start), (_, end) in zip(index, index[1:] + [(0, total)]):
            pairs = [self.read(inner + "d", values + i * (inner_size + 8), align=inner_size)
                     for i in range(start, end)]
            require(all(a[0] < b[0] for a, b in zip(pairs, pairs[1:])), "values are sorted")
            yield from ((key, other, value) for other, value in pairs)


@dataclass
class Context:
    parent: int
    kind: int
    name: str = ""
    relation: int = LEXICAL
    propagation: int = 0
    source: Optional[tuple[str, int]] = None
    children: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Column:
    metric: str
    scope: str
    scope_type: int
    propagation_bit: int


class Database:
    def __init__(self, folder: Path) -> None:
        self.meta = File(folder / "meta.db", b"meta", b"_meta.db",
                         "general names metrics contexts strings modules files functions")
        self.title, self.description = (self.meta.string(at, "general")
                                        for at in self.meta.head("QQ", "general"))
        names, count = self.meta.head("QB", "names")
        self.kinds = [self.meta.string(at, "names")
                      for at in self.meta.read(f"{count}Q", names, "names")]
        self.columns: dict[int, Column] = {}
        self.statistics: dict[int, tuple[Column, str, int]] = {}
        self.read_metrics()
        self.contexts = {0: Context(0, ENTRY)}
        self.read_contexts()
        self.threads: dict[int, dict[str, int]] = {}
        self.values: dict[tuple[int, int, int], float] = {}  # by profile, context, column
        self.summary: dict[tuple[int, int], float] = {}  # by context, statistic
        self.read_profiles(File(folder / "profile.db", b"prof", b"_prof.db", "profiles tuples"))
        self.check_transpose(File(folder / "cct.db", b"ctxt", b"__ctx.db", "contexts"))
        self.check_summary()
        self.traces: dict[int, list[tuple[int, ...]]] = {}  # times and contexts
        if (folder / "trace.db").exists():
            self.read_traces(File(folder / "trace.db", b"trce", b"trace.db", "traces"))

    def column(self, metric: str, scope: int) -> Column:
        name, scope_type, bit = self.meta.read("QBB", scope, "metrics")
        return Column(metric, self.meta.string(name, "metrics"), scope_type, bit)

    def read_metrics(self) -> None:
        meta = self.meta
        metrics, count, size, instance_size, summary_size = meta.head("QIBBB", "metrics")
        for at in range(metrics, metrics + count * size, size):
            name_at, instances, summaries, nr_instances, nr_summaries = meta.read(
                "QQQHH", at, "metrics")
            name = meta.string(name_at, "metrics")
            for i in range(nr_instances):
                scope, number = meta.read("QH", instances + i * instance_size, "metrics")
                require(number not in self.columns, "metric ids are unique")
                self.columns[number] = self.column(name, scope)
            for i in range(nr_summaries):
                scope, formula, combine, number = meta.read(
                    "QQBxH", summaries + i * summary_size, "metrics")
                require(number not in self.statistics, "statistic ids are unique")
                self.statistics[number] = (
                    self.column(name, scope), meta.string(formula, "metrics"), combine)

    def record(self, layout: str, at: int, section: str) -> tuple[Any, ...]:
        first, count, size = self.meta.head("QIH", section)
        require(at in range(first, first + count * size, size), f"{at} is one of the {section}")
        return self.meta.read(layout, at, section)

    def path(self, at: int, section: str) -> str:
        return self.meta.string(self.record("8xQ", at, section)[0], "strings")

    def read_flex(self, context: Context, flags: int, words: list[int]) -> None:
        if flags & 1:
            name, module, _, file, _ = self.record("QQQQI", words.pop(0), "functions")
            require(name or module or file, "a function has a name or a place")
            context.name = self.meta.string(name, "strings") if name else ""
            for at, section in (module, "modules"), (file, "files"):
                if at:
                    self.path(at, section)
        if flags & 2:
            context.source = (self.path(words.pop(0), "files"), words.pop(0) & 0xffffffff)
        if flags & 4:
            context.name = f"{self.path(words.pop(0), 'modules')}+{words.pop(0):#x}"
        require(context.kind not in (LOOP, LINE) or flags & 2, "a line has a source")
        require(context.kind != INSTRUCTION or flags & 4, "an instruction has an address")

    def add_context(self, number: int, context: Context) -> None:
        require(number not in self.contexts, "context ids are unique and not 0")
        self.contexts[number] = context
        self.contexts[context.parent].children.append(number)

    def read_contexts(self) -> None:
        entries, count, stride = self.meta.head("QHB", "contexts")
        pending = []
        for i in range(count):
            size, at, number, kind, name = self.meta.read(
                "QQIH2xQ", entries + i * stride, "contexts")
            text = self.meta.string(name, "strings")
            require(text == ("unknown entry", "main thread", "application thread")[kind],
                    "an entry point has its canonical name")
            self.add_context(number, Context(0, ENTRY, text))
            pending.append((number, at, at + size))
        while pending:
            parent, at, end = pending.pop()
            while at < end:
                size, children, number, flags, relation, kind, words, propagation = self.meta.read(
                    "QQIBBBBH", at, "contexts")
                context = Context(parent, kind, relation=relation, propagation=propagation)
                self.read_flex(context, flags, list(self.meta.read(f"{words}Q", at + 32)))
                self.add_context(number, context)
                pending.append((number, children, children + size))
                at += 32 + 8 * words
            require(at == end, "children fill their array")

    def read_profiles(self, file: File) -> None:
        profiles, count, size = file.head("QIB", "profiles")
        for index in range(count):
            at = profiles + index * size
            identity, flags = file.read("32xQI", at, "profiles")
            require(flags & 1 == (index == 0), "only the first profile is a summary")
            if index == 0:
                self.summary = {(c, m): value for c, m, value in file.sparse(at, "I", "H")}
                continue
            self.threads[index] = {}
            for i in range(file.read("H", identity, "tuples")[0]):
                kind, _, logical, _ = file.read("BxHIQ", identity + 8 + 16 * i, "tuples")
                self.threads[index][self.kinds[kind]] = logical
            for context, metric, value in file.sparse(at, "I", "H"):
                require(metric in self.columns, "a value's metric exists")
                self.values[index, context, metric] = value

    def check_transpose(self, file: File) -> None:
        contexts, count, size = file.head("QIB", "contexts")
        require(count > max(self.contexts), "cct.db lists every context")
        values = {(profile, context, metric): value for context in range(count)
                  for metric, profile, value in file.sparse(contexts + context * size, "H", "I")}
        require(values == self.values, "cct.db and profile.db agree")

    def check_summary(self) -> None:
        numbers = {column: number for number, column in self.columns.items()}
        for statistic, (column, formula, combine) in self.statistics.items():
            if formula != "$$" or column.scope_type == CUSTOM_SCOPE:
                continue
            for context in self.contexts:
                keys = ((profile, context, numbers[column]) for profile in self.threads)
                values = [self.values[key] for key in keys if key in self.values]
                expected = COMBINE[combine](values or [0])
                require(math.isclose(self.summary.get((context, statistic), 0), expected),
                        "the summary combines the threads")

    def check_propagation(self) -> None:
        """Only for databases that list every context with a value: hpcprof leaves some out."""
        points = {c.metric: n for n, c in self.columns.items() if c.scope_type == POINT_SCOPE}
        for number, column in self.columns.items():
            if column.scope_type not in (EXECUTION_SCOPE, TRANSITIVE_SCOPE):
                continue
            for index, context in self.contexts.items():
                children = [child for child in context.children
                            if column.scope_type == EXECUTION_SCOPE or
                            self.contexts[child].propagation >> column.propagation_bit & 1]
                for profile in self.threads:
                    parts = [(index, points[column.metric])] + [(c, number) for c in children]
                    expected = sum(self.values.get((profile, *part), 0) for part in parts)
                    require(math.isclose(self.values.get((profile, index, number), 0), expected),
                            f"the {column.scope} scope of context {index} sums up")

    def read_traces(self, file: File) -> None:
        traces, count, size, earliest, latest = file.head("QIB3xQQ", "traces")
        for i in range(count):
            profile, start, end = file.read("I4xQQ", traces + i * size, "traces")
            line = [file.read("QI", at, align=4) for at in range(start, end, 12)]
            require(profile in self.threads, "a trace's profile exists")
            require(all(earliest <= time <= latest and context in self.contexts
                        for time, context in line), "a trace's times and contexts are in range")
            require(all(a[0] <= b[0] and (a[1] or b[1]) for a, b in zip(line, line[1:])),
                    "a trace is in order and never idle twice in a row")
            self.traces[profile] = line

    def call_path(self, number: int) -> tuple[str, ...]:
        """The entry point and the functions down to a context."""
        names = []
        while number:
            if self.contexts[number].kind in (FUNCTION, ENTRY):
                names.append(self.contexts[number].name)
            number = self.contexts[number].parent
        return tuple(reversed(names))

    def costs(self, metric: str, scope: str) -> dict[tuple[str, ...], float]:
        """The summary's sums at functions and entry points, by call path."""
        costs: dict[tuple[str, ...], float] = {}
        for (context, statistic), value in self.summary.items():
            column, _, combine = self.statistics[statistic]
            if ((column.metric, column.scope, combine) == (metric, scope, 0) and
                    context in self.contexts and self.contexts[context].kind in (FUNCTION, ENTRY)):
                path = self.call_path(context)
                costs[path] = costs.get(path, 0) + value
        return costs
