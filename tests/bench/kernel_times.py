"""Cuts the tracer's log into steps, and sums them up as a table or a timeline."""

import subprocess
from bisect import bisect_left
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

FIRST_KERNEL = "load_atoms"
CUFFT = ("fft", "process_kernel", "r2c", "c2r")
STAGES = {
    "load": (FIRST_KERNEL,),
    "sort": ("total_tiles", "scan_bins", "file_keys", "rank_in_bins"),
    "search": ("search_clusters",),
    "pairs": ("sum_pairs",),
    "spread": ("spread_tiles",),
    "transforms_and_solve": ("transform_", "solve_", "convert_mesh", *CUFFT),
    "gather": ("gather_",),
    "finish": ("finish_atoms", "publish"),
}
LONGEST_NAME = 80  # cuFFT's run to hundreds of characters
CLOCKS_AGREE_NS = 1_000_000  # CUPTI only interpolates between the GPU's and the host's


class Kernel(NamedTuple):
    start: int  # ns
    end: int
    name: str
    stage: str


Step = list[Kernel]


def stage_of(name: str) -> str:
    function = name.partition("<")[0].lower()
    for stage, fragments in STAGES.items():
        if any(fragment in function for fragment in fragments):
            return stage
    return "other"


def demangle(symbols: list[str]) -> list[str]:
    """Keeps template arguments, which tell the precision and the order."""
    text = "".join(f"{symbol}\n" for symbol in symbols)
    text = subprocess.check_output(["c++filt", "--no-params"], input=text, text=True)
    names = text.replace("(anonymous namespace)::", "").splitlines()
    return [name[:LONGEST_NAME] for name in names]


def read_trace(path: Path) -> list[Kernel]:
    """In order of their starts. A last line that was cut short is left out."""
    rows = [line.split(" ", 2) for line in path.read_text().split("\n")[:-1]]
    symbols = list({row[2] for row in rows})
    known = {s: (name, stage_of(name)) for s, name in zip(symbols, demangle(symbols))}
    return sorted(
        Kernel(int(start), int(start) + int(duration), *known[symbol])
        for start, duration, symbol in rows
    )


def steps_within(kernels: list[Kernel], window_ns: list[int]) -> list[Step]:
    """A step lasts until the next one loads, so work between steps counts too."""
    first = bisect_left(kernels, (window_ns[0] + CLOCKS_AGREE_NS,))
    last = bisect_left(kernels, (window_ns[1] - CLOCKS_AGREE_NS,))
    pieces: list[Step] = [[]]
    for kernel in kernels[first:last]:
        if FIRST_KERNEL in kernel.name:
            pieces.append([])
        pieces[-1].append(kernel)
    if len(pieces) < 3:
        span = [kernels[0].start, kernels[-1].end] if kernels else []
        raise ValueError(f"no whole step within {window_ns} of a trace over {span}")
    return pieces[1:-1]


def sorts(step: Step) -> bool:
    return any(kernel.stage == "sort" for kernel in step)


def table(steps: list[Step]) -> dict[str, Any]:
    """Mean microseconds for a step, by stage and by kernel."""
    by_stage = Counter(dict.fromkeys(STAGES, 0))
    by_name: Counter[str] = Counter()
    for step in steps:
        for kernel in step:
            by_stage[kernel.stage] += kernel.end - kernel.start
            by_name[kernel.name] += kernel.end - kernel.start

    def mean_us(total_ns: int) -> float:
        return round(total_ns / len(steps) / 1e3, 2)

    return {
        "traced_steps": len(steps),
        "sorting_share": round(sum(map(sorts, steps)) / len(steps), 4),
        "all_kernels_us": mean_us(by_stage.total()),
        "stages_us": {stage: mean_us(ns) for stage, ns in by_stage.items()},
        "kernels_us": {name: mean_us(ns) for name, ns in by_name.most_common()},
    }


def median_spans(steps: list[Step]) -> list[tuple[float, float, str]]:
    """Start and end in microseconds. A kernel that runs twice in a step has two rows."""
    spans = defaultdict(list)
    for step in steps:
        runs: Counter[str] = Counter()
        for start, end, name, _ in step:
            runs[name] += 1
            spans[name, runs[name]].append((start - step[0].start, end - step[0].start))
    rows = []
    for (name, _), pairs in spans.items():
        start_us, end_us = (round(median(times) / 1e3, 1) for times in zip(*pairs))
        rows.append((start_us, end_us, name))
    return sorted(rows)


def timeline(steps: list[Step]) -> dict[str, Any]:
    sorting = [step for step in steps if sorts(step)]
    return {
        "traced_steps": len(steps),
        "sorting_share": round(len(sorting) / len(steps), 4),
        "plain": median_spans([step for step in steps if not sorts(step)]),
        "sorting": median_spans(sorting),
    }
