"""Times coulombd.torch on float32 tensors, and prints a table.

The systems are random ions on a jittered lattice, 0.08 to the cubic angstrom, in mildly
skewed cells. Forces are the energy and its gradient by the positions. Training adds a
loss on both, and its gradient by the charges. The error is that of the first system's
forces, against a resident system that is 100 times tighter. Memory is all that the
process has gained on the GPU by the end of training, beside its inputs.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import coulombd
import numpy as np
import torch
from columns import Columns
from coulombd.torch import energy
from torch import Tensor

WORK = "256x200,32x2000,1x1000,1x16000,1x100000,1x300000,1x1000000"


def make_batch(systems: int, atoms: int, device: str) -> list[Tensor]:
    random, side = np.random.default_rng(1), int(np.ceil(atoms ** (1 / 3)))
    sites = np.indices((side,) * 3).reshape(3, -1).T
    cells = (atoms / 0.08) ** (1 / 3) * (
        np.eye(3) + random.uniform(-0.04, 0.04, (systems, 3, 3))
    )
    places = [
        random.permutation(sites)[:atoms] + random.uniform(0.2, 0.8, (atoms, 3))
        for _ in cells
    ]
    charges = random.normal(size=(systems, atoms))
    charges -= charges.mean(1, keepdims=True)
    arrays = (np.array(places) / side @ cells).reshape(-1, 3), charges.ravel(), cells
    return [torch.tensor(each, dtype=torch.float32, device=device) for each in arrays]


def median_seconds(call: Callable[[], object], given: argparse.Namespace) -> float:
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < given.seconds:
        start = time.perf_counter()
        call()
        if given.backend == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def free_bytes(backend: str) -> float:
    return torch.cuda.mem_get_info()[0] if backend == "cuda" else float("nan")


def measure(work: str, given: argparse.Namespace) -> dict[str, object]:
    systems, atoms = map(int, work.split("x"))
    torch.cuda.empty_cache()
    positions, charges, cells = make_batch(systems, atoms, given.backend)
    counts = [atoms] * systems
    with coulombd.connect("embedded", backend=given.backend) as connection:

        def call(trains: bool) -> Tensor:
            x, q = (
                positions.detach().requires_grad_(),
                charges.detach().requires_grad_(trains),
            )
            total = energy(
                x,
                q,
                cells,
                atom_counts=counts,
                tolerance=given.tolerance,
                connection=connection,
            ).sum()
            (gradient,) = torch.autograd.grad(total, x, create_graph=trains)
            if trains:
                torch.autograd.grad(gradient.square().sum() + total, q)
            return gradient

        before = free_bytes(given.backend)
        forces_seconds = median_seconds(lambda: call(False), given)
        training_seconds = median_seconds(lambda: call(True), given)
        used = before - free_bytes(given.backend)
        found = -call(False)[:atoms].numpy(force=True)
        first = (
            each.double().numpy(force=True)
            for each in (positions[:atoms], charges[:atoms], cells[0])
        )
        exact = coulombd.evaluate(
            *first, tolerance=given.tolerance / 100, connection=connection
        ).forces
    return {
        "work": work,
        "forces_ms": 1e3 * forces_seconds,
        "training_ms": 1e3 * training_seconds,
        "error": np.linalg.norm(found - exact) / np.linalg.norm(exact),
        "memory_mib": used / 2**20,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cuda", choices=("cpu", "cuda"))
    parser.add_argument("--work", default=WORK, help="systems x atoms, with commas")
    parser.add_argument("--tolerance", type=float, default=1e-4)
    parser.add_argument("--seconds", type=float, default=0.25, help="of each figure")
    given = parser.parse_args()
    measure("1x1000", given)  # loads the kernels, which no row should pay for
    table = Columns(
        work=(10, ""),
        forces_ms=(9, ".2f"),
        training_ms=(11, ".2f"),
        error=(8, ".1e"),
        memory_mib=(10, ".0f"),
    )
    for work in given.work.split(","):
        table.add(measure(work, given))


if __name__ == "__main__":
    main()
