"""Holds the analysis of traces to a made-up one."""

import tempfile
import unittest
from pathlib import Path

import kernel_times

PERIOD_US, STEPS, SORT_EVERY = 100, 121, 4
LOAD = "_ZN39_GLOBAL__N__0a1b2c3d_7_load_cu_0a1b2c3d10load_atomsIfEEv10device_job"
FFT = "_Z11regular_fftILj50EEvPf"
# Start and duration in microseconds, and the symbol.
PLAIN = [
    (0, 5, LOAD),
    (20, 30, "_Z9sum_pairsIfLi0EEv14device_channel"),
    (21, 10, "_Z9sum_pairsIfLi1EEv14device_channel"),
    (22, 2, FFT),
    (30, 4, FFT),
    (60, 1, "_Z7publish10device_job"),
    (70, 3, "between_steps"),
]
SORT = (6, 8, "_Z9scan_bins14device_channel")


def made_up_steps() -> list[kernel_times.Step]:
    """Other systems' longer steps lie on both sides of the window."""
    rows = []
    for n in range(-50, STEPS + 50):
        scale = 1000 if 0 <= n < STEPS else 1200
        for start, duration, symbol in PLAIN + [SORT] * (n % SORT_EVERY == 0):
            start_ns = 10**9 + 1000 * (n * PERIOD_US + start)
            rows.append(f"{start_ns} {scale * duration} {symbol}\n")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace")
        path.write_text("".join(reversed(rows)) + "123")
        kernels = kernel_times.read_trace(path)
    return kernel_times.steps_within(kernels, [10**9, 10**9 + 1000 * STEPS * PERIOD_US])


class KernelTimes(unittest.TestCase):
    def test_the_table_has_means_over_the_timed_steps_alone(self) -> None:
        table = kernel_times.table(made_up_steps())
        self.assertEqual((table["traced_steps"], table["sorting_share"]), (100, 0.25))
        self.assertEqual(
            {stage: us for stage, us in table["stages_us"].items() if us},
            {"load": 5, "sort": 2, "pairs": 40, "transforms_and_solve": 6}
            | {"finish": 1, "other": 3},
        )
        self.assertEqual(table["kernels_us"]["load_atoms<float>"], 5)
        self.assertEqual(table["kernels_us"]["sum_pairs<float, 1>"], 10)

    def test_the_timeline_keeps_sorting_steps_and_repeats_apart(self) -> None:
        timeline = kernel_times.timeline(made_up_steps())
        spans = [(start, end) for start, end, _ in timeline["plain"]]
        self.assertEqual(spans, [(start, start + us) for start, us, _ in PLAIN])
        self.assertEqual(timeline["sorting"][1], (6, 14, "scan_bins"))

    def test_a_window_without_steps_is_refused(self) -> None:
        with self.assertRaisesRegex(ValueError, "no whole step"):
            kernel_times.steps_within([], [0, 10**9])


if __name__ == "__main__":
    unittest.main()
