# SPDX-License-Identifier: MIT
"""The programs that the benchmarks profile, each about two seconds of CPU time."""
import subprocess
from pathlib import Path
from typing import Dict, List

HERE = Path(__file__).resolve().parent


def compiler_proper() -> str:
    return subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()


def prepare(build: Path, scratch: Path) -> Dict[str, List[str]]:
    """Makes their inputs in scratch and returns their command lines."""
    source, data = scratch / "heavy.ii", scratch / "data"
    subprocess.run(["g++", "-E", "-o", source, HERE / "unwind/heavy.cc"], check=True)
    with open(compiler_proper(), "rb") as binary:
        data.write_bytes(binary.read(5 << 20))
    frames = str(build / "bench/frames")
    return {
        "cc1plus": [compiler_proper(), "-quiet", "-fpreprocessed", "-O2", "-o", "/dev/null",
                    str(source)],
        "python3": ["/usr/bin/python3", str(HERE / "workloads/recurse.py")],
        "xz": ["xz", "-T2", "--block-size=1MiB", "--keep", "--force", str(data)],
        "2,000 frames": [frames, "deep", "2000000000"],
        "1 MiB frame": [frames, "large", "2000000000"],
        "1,000 processes": ["sh", "-c", 'for i in $(seq 1000); do "$0" deep 2000000; done', frames],
    }
