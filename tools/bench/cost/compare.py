# SPDX-License-Identifier: MIT
"""What a profile costs with pmuprof, perf and gperftools, run in turn on the same programs."""
import argparse
import json
import random
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Dict, Iterable, List, Sequence, Tuple

import programs

PERF_STACKS = {"perf, 8 KiB": 8192, "perf, 64 KiB": 65528}
OURS: Dict[str, List[str]] = {"pmuprof": [], "pmuprof --no-inline": ["--no-inline"]}
TOOLS = ["none", *OURS, *PERF_STACKS, "gperftools"]


@dataclass
class Usage:
    own_cpu: int
    total_cpu: int
    wall: int
    peak_kib: int


@dataclass
class Cost:
    recording: Usage
    report_cpu: int = 0
    file_bytes: int = 0

    def profiler_cpu(self) -> int:
        return self.recording.own_cpu + self.report_cpu


def spread(values: Iterable[float], form: str = ".3g") -> str:
    ordered = sorted(values)
    return f"{statistics.median(ordered):{form}} ({ordered[0]:{form}} to {ordered[-1]:{form}})"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def head(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    row(*cells)
    print("|" + "---|" * len(cells))


class Bench:
    def __init__(self, build: Path, scratch: Path, rounds: int) -> None:
        self.build, self.rounds = build, rounds
        self.profctl = str(build / "bin/profctl")
        self.scratch = scratch
        self.mode = ""  # or ":u"
        self.file = scratch / "out"
        self.programs = programs.prepare(build, scratch)

    def measure(self, command: Sequence[str]) -> Usage:
        result = self.scratch / "usage"
        done = subprocess.run([str(self.build / "bench/cost-measure"), str(result), *command],
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return Usage(*map(int, result.read_text().split()))

    def recorder(self, tool: str, hz: int) -> List[str]:
        if tool in OURS:
            return [self.profctl, "record", "--backend", "perf", "--checkpoint", "0", *OURS[tool],
                    "-e", f"cputime{self.mode}@f{hz}", "-o", str(self.file), "--"]
        if tool in PERF_STACKS:
            return ["perf", "--buildid-dir", str(self.scratch / "build-ids"), "record",
                    "-e", f"cpu-clock{self.mode}", "-F", str(hz), "-o", str(self.file),
                    "--call-graph", f"dwarf,{PERF_STACKS[tool]}", "--"]
        if tool == "gperftools":
            return ["env", "LD_PRELOAD=libprofiler.so.0", f"CPUPROFILE={self.file}",
                    f"CPUPROFILE_FREQUENCY={hz}"]
        return []

    def cost(self, tool: str, program: Sequence[str], report: str = "", hz: int = 1000) -> Cost:
        """report is "" for none, or for perf "plain" or "inline"."""
        self.file.unlink(missing_ok=True)
        cost = Cost(self.measure([*self.recorder(tool, hz), *program]))
        cost.file_bytes = self.file.stat().st_size if self.file.exists() else 0
        if report and tool in OURS:
            cost.report_cpu = self.measure([self.profctl, "report", str(self.file)]).total_cpu
        elif report and tool in PERF_STACKS:
            cost.report_cpu = self.measure(
                ["perf", "report", "--stdio", "-i", str(self.file),
                 "--inline" if report == "inline" else "--no-inline"]).total_cpu
        return cost

    def race(self, tools: Sequence[str], program: Sequence[str],
             report: str = "") -> List[Dict[str, Cost]]:
        """Each round runs the tools in a new order, so that drift favours none."""
        orders = (random.sample(tools, len(tools)) for _ in range(self.rounds))
        return [{tool: self.cost(tool, program, report) for tool in order} for order in orders]

    def workloads(self) -> None:
        results = {name: self.race(TOOLS, program, "plain")
                   for name, program in self.programs.items()}
        head("CPU time of program and recorder, over the program's alone", "Program", *TOOLS[1:])
        for name, rounds in results.items():
            row(name, *(spread((r[tool].recording.total_cpu / r["none"].recording.total_cpu
                                for r in rounds), ".2f") for tool in TOOLS[1:]))
        measures: Dict[str, Callable[[Cost], int]] = {
            "Own CPU to first report": Cost.profiler_cpu,
            "File size": lambda cost: cost.file_bytes,
            "Recorder's peak memory": lambda cost: cost.recording.peak_kib,
        }
        for ours in OURS:
            head(f"{ours} over perf with 8 KiB and report --no-inline", "Program", *measures)
            for name, rounds in results.items():
                row(name, *(spread(of(r[ours]) / of(r["perf, 8 KiB"]) for r in rounds)
                            for of in measures.values()))
        head("Own CPU to first report, ms", "Program", *OURS, *PERF_STACKS)
        for name, rounds in results.items():
            row(name, *(spread((r[tool].profiler_cpu() / 1e6 for r in rounds), ".0f")
                        for tool in [*OURS, *PERF_STACKS]))

    def inlining(self) -> None:
        optimised = self.programs["python3"]
        debug_build = ["python3.11d", optimised[1], "2000"]
        for title, program, self.mode in (("python3.11d, user mode only", debug_build, ":u"),
                                          ("python3.11d", debug_build, ""),
                                          ("python3", optimised, "")):
            rounds = self.race(["pmuprof", "perf, 8 KiB"], program, "inline")
            row(f"Own CPU with inlined frames and lines, {title}, over perf's",
                spread(r["pmuprof"].profiler_cpu() / r["perf, 8 KiB"].profiler_cpu()
                       for r in rounds))

    def startup(self) -> None:
        rounds = self.race(["pmuprof", "perf, 8 KiB"], ["true"])
        row("Wall time to record `true`, over perf's",
            spread(r["pmuprof"].recording.wall / r["perf, 8 KiB"].recording.wall for r in rounds))
        row("Wall time to record `true`, ms",
            spread((r["pmuprof"].recording.wall / 1e6 for r in rounds), ".1f"))

    def lost_percent(self) -> Tuple[float, bool]:
        """Also says whether a full ring was the cause."""
        self.cost("pmuprof", self.programs["python3"], hz=10000)
        info = json.loads(subprocess.check_output([self.profctl, "info", "--json", self.file]))
        by_kernel = any("no ring was ever full" in note for note in info["notes"])
        return 100 * info["lost"] / (info["lost"] + info["samples"]), info["lost"] and not by_kernel

    def loss(self) -> None:
        rounds = [self.lost_percent() for _ in range(self.rounds)]
        row("Samples lost, python3 at 10 kHz, %", spread((lost for lost, _ in rounds), ".2f"))
        row("Runs that lost any to a full ring",
            f"{sum(full for _, full in rounds)} of {self.rounds}")

    def growth(self) -> None:
        frames, shape, loops = self.programs["2,000 frames"]
        for tool in OURS:
            short, long = (self.cost(tool, [frames, shape, str(int(loops) * times)])
                           for times in (1, 10))
            row(f"Ten times the run, 2,000 frames, {tool}: peak memory, KiB",
                f"{short.recording.peak_kib} to {long.recording.peak_kib}")
            row("The same: file, bytes", f"{short.file_bytes} to {long.file_bytes}")

    def replay(self) -> None:
        command = [str(self.build / "bench/cost-replay"), *self.programs["cc1plus"]]
        rounds = [[float(rate) for rate in subprocess.check_output(command).split()]
                  for _ in range(self.rounds)]
        row("Replay of cc1plus through ring, unwinder and tree, samples a second",
            spread((rates[0] for rates in rounds), ",.0f"))
        row("The same as 256 threads", spread((rates[1] for rates in rounds), ",.0f"))
        for readers in range(2, len(rounds[0])):
            row(f"The same with {readers} readers, over one",
                spread(rates[readers] / rates[1] for rates in rounds))


def main() -> None:
    single: Dict[str, Callable[[Bench], None]] = {
        "inlining": Bench.inlining, "startup": Bench.startup, "loss": Bench.loss,
        "growth": Bench.growth, "replay": Bench.replay,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--part", action="append", choices=["workloads", *single])
    parser.add_argument("--program", action="append", help="of the workloads, only this one")
    options = parser.parse_args()
    parts = options.part or ["workloads", *single]

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.build.resolve(), Path(scratch), options.rounds)
        print(f"Median (least to most) of {options.rounds} rounds.")
        if set(parts) & set(single):
            head("Single figures", "What", "Figure")
        for name, part in single.items():
            if name in parts:
                part(bench)
        if options.program:
            bench.programs = {name: bench.programs[name] for name in options.program}
        if "workloads" in parts:
            bench.workloads()


if __name__ == "__main__":
    main()
