#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Gives the exports to pprof, pandas, PyYAML and our reader of HPCToolkit's databases."""

import importlib
import itertools
import math
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, Callable

import hpctoolkit

HERE = Path(__file__).resolve().parent
PROFCTL = HERE / "../../bin/profctl"
UNAVAILABLE = 77
SOLVE = ("_start", "main", "solve")


class Skip(Exception):
    """The test cannot run here."""


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          encoding="utf-8").stdout


def expect(expected: object, seen: object) -> None:
    assert expected == seen, f"expected {expected!r}, not {seen!r}"


def export(form: str, example: str, *options: str) -> Path:
    run(PROFCTL, "export", "--format", form, "-o", form, *options, f"{example}.prof")
    return Path(form)


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Skip(str(error)) from error


def hostile_names() -> list[str]:
    """As export_test.c pins them down, but for the escape that only the folded format needs."""
    lines = export("folded", "hostile").read_text(encoding="utf-8").splitlines()
    return [line[len("main;"):].rsplit(" ", 1)[0].replace(r"\x3b", ";") for line in lines]


def pprof(*arguments: object) -> str:
    readers = subprocess.run(HERE / "install-readers", stdout=subprocess.PIPE, text=True)
    if readers.returncode == UNAVAILABLE:
        raise Skip("pprof is not installed")
    readers.check_returncode()
    return run(Path(readers.stdout.strip(), "pprof"), "-symbolize=none", *arguments)


def pprof_top(*arguments: object) -> dict[str, tuple[str, str]]:
    """Each function's own and cumulative cost."""
    rows = re.findall(r"^ *(\d.*?) +\S+% +\S+% +(.+?) +\S+%  (.*)$", pprof("-top", *arguments),
                      re.MULTILINE)
    return {name: (own, cumulative) for own, cumulative, name in rows}


def test_pprof_reads_costs_inlining_and_lines() -> None:
    file = export("pprof", "solver")
    top = pprof_top("-unit=ms", file)
    expect(("800ms", "800ms"), top["dot (inline)"])
    expect(("50ms", "950ms"), top["solve"])
    expect(("0", "20ms"), top["[partial]"])
    expect(("20ms", "20ms"), top["libm.so.6+0x21000"])
    expect(("0", "100ms"), pprof_top("-unit=ms", "-lines", file)["main /src/main.c:14"])
    expect(("900000", "900000"), pprof_top("-sample_index=cycles", file)["dot (inline)"])
    expect("10000000000B", pprof_top("-sample_index=io.bytes", "-unit=B", file)["main"][0])
    expect(("850ms", "950ms"), pprof_top(export("pprof", "solver", "--no-inline"))["solve"])


def test_pprof_reads_threads_modules_and_quality() -> None:
    file = export("pprof", "solver")
    expect("600ms", pprof_top("-tagfocus=rank=^0$", file)["dot (inline)"][0])
    expect("200ms", pprof_top("-tagfocus=thread=helper", file)["dot (inline)"][0])
    raw = pprof("-raw", file)
    for part in ("cputime/nanoseconds[dflt] cycles/count io.bytes/bytes\n",
                 "/opt/example/solver 12ab", "1970 samples, 20 partial, 7 lost",
                 "'misses' was not measured"):
        assert part in raw, raw


def test_pprof_reads_hostile_names() -> None:
    expect({"main", *hostile_names()}, set(pprof_top(export("pprof", "hostile"))))


def test_pandas_reads_contexts() -> None:
    table = library("pandas").read_csv(export("csv", "solver"), index_col="id")
    root, dots = table.loc[0], table[table["function"] == "dot"]
    expect("int64", str(table["cputime exclusive"].dtype))
    expect(10**9, table["cputime exclusive"].sum())
    below = table.groupby("parent")["cputime inclusive"].sum().reindex(table.index, fill_value=0)
    expect(list(table["cputime inclusive"]), list(table["cputime exclusive"] + below))
    expect([("/src/vec.h", 5, 1, 600), ("/src/vec.h", 5, 1, 200)],
           list(dots[["file", "line", "inlined", "cputime exclusive samples"]]
                .itertuples(index=False, name=None)))
    assert 0 < dots["cputime exclusive ci95"].iloc[0] < 60e6
    assert table["misses inclusive"].isna().all()
    expect((9, 1000), (root["peak inclusive"], root["cycles_per_ms inclusive"]))


def test_pandas_reads_functions() -> None:
    table = library("pandas").read_csv(export("csv", "solver", "--by-function", "-m", "cputime"),
                                       index_col="function")
    expect([50e6, 950e6], list(table.loc["solve", ["cputime exclusive", "cputime inclusive"]]))


def test_pandas_reads_hostile_names_and_none_is_a_formula() -> None:
    table = library("pandas").read_csv(export("csv", "hostile"), dtype=str, keep_default_na=False)
    expect(hostile_names(), [name.removeprefix("'") for name in table["function"][2:]])
    for cell in [*table.columns, *table.drop(columns="parent").values.flat]:
        assert not re.search(r"^\s*[=+\-@]|[\x00-\x1f]", cell), cell


def test_our_reader_gets_through_hpctoolkits_own_databases() -> None:
    folders = [above / "shared/hpctoolkit-databases" for above in HERE.parents]
    samples = next((folder for folder in folders if folder.is_dir()), None)
    if not samples:
        raise Skip("no shared/hpctoolkit-databases beside the checkout")
    small = hpctoolkit.Database(samples / "small.d")
    expect(0.605316, small.costs("CPUTIME (sec)", "function")[
        "main thread", "main", "caller", "spinsleep"])
    expect(13, len(small.traces[1]))
    loops = hpctoolkit.Database(samples / "loops-perf.d")
    expect(2.7e9, loops.costs("perf::task-clock", "execution")["application thread", ])
    expect(4, len(loops.threads))


def database(example: str, *options: str) -> hpctoolkit.Database:
    result = hpctoolkit.Database(export("hpctoolkit", example, *options))
    result.check_propagation()
    return result


def test_hpctoolkit_holds_costs_lines_and_threads() -> None:
    solver = database("solver")
    costs = solver.costs("CPUTIME (sec)", "function")
    expect({("main thread", *SOLVE, "dot"): 600,
            ("main thread", *SOLVE, "exp"): 100,
            ("main thread", *SOLVE, "solve", "solve"): 50,
            ("main thread", "_start", "main", "[blocked]"): 20,
            ("main thread", "[unsampled]"): 10,
            ("application thread", "worker", "solve", "dot"): 200,
            ("unknown entry", "[partial]", "[no unwind data]", "libm.so.6+0x21000"): 20},
           {path: round(seconds * 1000, 6) for path, seconds in costs.items()})
    assert math.isclose(1, solver.costs("CPUTIME (sec)", "execution")[()])
    expect(1e6, solver.costs("cycles", "execution")[()])
    expect({(hpctoolkit.INLINED_CALL, ("/src/solve.c", 40))},
           {(context.relation, solver.contexts[context.parent].source)
            for context in solver.contexts.values() if context.name == "dot"})
    expect([(0, 0), (0, 1), (1, 0)], [(ids["RANK"], ids["THREAD"])
                                      for ids in solver.threads.values()])
    expect(1, len(database("solver", "--rank", "1").threads))


def test_hpctoolkit_holds_the_trace() -> None:
    solver = database("solver")
    expect([(1, ("dot",)), (3, ("dot",)), (4, ("exp",)), (5, ()), (20, ("dot",)),
            (21, ("[blocked]",)), (91, ())],
           [((time - 1700000000 * 10**9) / 10**6, solver.call_path(context)[-1:])
            for time, context in solver.traces[1]])


def test_hpctoolkit_holds_hostile_names_as_ascii() -> None:
    hostile = database("hostile")
    taxonomy = library("yaml").safe_load(Path("hpctoolkit/metrics/default.yaml").read_text("ascii"))
    metric = hostile.columns[0].metric
    expect({metric}, {entry["metric"] for entry in taxonomy["inputs"]})
    expect("execution",
           taxonomy["roots"][0]["variants"]["Sum"]["formula"]["inclusive"]["standard"]["scope"])
    expect({name.encode().decode("ascii", "backslashreplace") for name in hostile_names()},
           {path[-1] for path in hostile.costs(metric, "function")})


def cost_through(function: str, example: str) -> int:
    lines = (line.rsplit(" ", 1) for line in export("folded", example).read_text().splitlines())
    return sum(int(cost) for path, cost in lines if function in path.split(";"))


def test_a_real_recording_reads_the_same_everywhere() -> None:
    run(PROFCTL, "record", "--trace", "-o", "real.prof", "--", HERE / "workloads/phases")
    cost = cost_through("second", "real")
    assert cost > 0
    expect(f"{cost}ns", pprof_top("-unit=ns", export("pprof", "real"))["second"][1])
    real = database("real")
    assert math.isclose(cost / 1e9, sum(seconds for path, seconds in real.costs(
        "CPUTIME (sec)", "execution").items() if path[-1:] == ("second",)))
    phases = [name for _, context in real.traces[1] for name in real.call_path(context)
              if name in ("first", "second")]
    expect(["first", "second"], [name for name, _ in itertools.groupby(phases)])
    export("flat", "real").rename("flattened.prof")
    assert cost_through("spin", "flattened") > cost


def test_our_reader_notices_damage() -> None:
    shutil.copytree(export("hpctoolkit", "solver"), "damaged")
    data = bytearray(Path("damaged/cct.db").read_bytes())
    data[data.index(struct.pack("<d", 9e5)) + 6] += 1  # the first thread's cycles
    Path("damaged/cct.db").write_bytes(data)
    try:
        hpctoolkit.Database(Path("damaged"))
    except hpctoolkit.Invalid as error:
        expect("cct.db and profile.db agree", str(error))
    else:
        raise AssertionError("a changed value went unnoticed")


def report(number: int, name: str, test: Callable[[], None]) -> bool:
    try:
        test()
        print(f"ok {number} {name}")
    except Skip as reason:
        print(f"ok {number} {name} # SKIP {reason}")
    except Exception:
        print(re.sub("(?m)^", "# ", traceback.format_exc().rstrip()))
        print(f"not ok {number} {name}")
        return False
    return True


def main() -> bool:
    tests = [(name[5:], test) for name, test in globals().items() if name.startswith("test_")]
    print(f"TAP version 13\n1..{len(tests)}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run(HERE / "save_examples", "solver", "hostile")
        return all([report(number, *test) for number, test in enumerate(tests, 1)])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
