# SPDX-License-Identifier: MIT
"""Python that recurses through C, so that each level is a few native frames too."""
import sys


def descend(depth: int) -> int:
    if not depth:
        return sum(i * i for i in range(2000))
    return sum(map(descend, [depth - 1]))


for turn in range(int(sys.argv[1]) if len(sys.argv) > 1 else 12000):
    descend(turn % 80)
