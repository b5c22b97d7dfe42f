"""Molten NaCl at constant energy, in PyTorch. With a GPU, the atoms never leave it.

The ions are Joung and Cheatham's for SPC/E water. Units are kJ/mol, nm, ps and amu.
"""

import argparse
import time

import coulombd
import torch

BOLTZMANN = 0.0083144626
TIME_STEP = 0.002
SPACING = 0.315
FIRST_TEMPERATURE = 3000  # the crystal takes more than half of it as it melts
REPORTS = 10

# Charge, mass, sigma and epsilon.
SODIUM, CHLORIDE = [1, 22.990, 0.21595, 1.4755], [-1, 35.453, 0.48305, 0.0535]


def simulate(side: int, steps: int, device: str) -> None:
    torch.manual_seed(0)
    sites = torch.cartesian_prod(*3 * [torch.arange(side, device=device)])
    ions = torch.tensor([SODIUM, CHLORIDE], device=device)[sites.sum(dim=1) % 2]
    charges, masses, sigmas, epsilons = ions.unbind(dim=1)
    masses = masses[:, None]
    positions = SPACING * (sites + 0.02 * torch.randn(sites.shape, device=device))
    speeds = (BOLTZMANN * FIRST_TEMPERATURE / masses).sqrt()
    velocities = speeds * torch.randn_like(positions)

    # The engine joins the CUDA context that the tensors above have made current.
    connection = coulombd.connect("embedded", backend=device)
    system = coulombd.System(
        positions,
        charges,
        3 * [side * SPACING],
        units="kJ/mol-nm",
        dtype="float32",
        sigmas=sigmas,
        epsilons=epsilons,
        vdw="potential-shift",
        vdw_cutoff=0.9,
        connection=connection,
    )
    forces = torch.empty_like(positions)

    def advance(with_energy: bool) -> coulombd.Result:
        """One step of velocity Verlet."""
        velocities.addcdiv_(forces, masses, value=TIME_STEP / 2)
        positions.add_(velocities, alpha=TIME_STEP)
        result = system.evaluate(positions, out=forces, energy=with_energy)
        velocities.addcdiv_(forces, masses, value=TIME_STEP / 2)
        return result

    def report(step: int, result: coulombd.Result) -> float:
        kinetic = float((masses * velocities**2).sum(dtype=torch.float64)) / 2
        temperature = 2 * kinetic / (3 * len(sites) * BOLTZMANN)
        total = (kinetic + result.energy) / len(sites)
        print(f"step {step:6}: {temperature:5.0f} K, {total:.4f} kJ/mol per ion")
        return total

    print(f"{len(sites)} ions on {connection.device}")
    totals = [report(0, system.evaluate(out=forces))]
    started = time.perf_counter()
    for step in range(1, steps + 1):
        is_reported = step == steps or step % max(steps // REPORTS, 1) == 0
        result = advance(is_reported)
        if is_reported:
            totals.append(report(step, result))
    seconds = time.perf_counter() - started
    print(f"the energy stayed within {max(totals) - min(totals):.4f} kJ/mol per ion")
    print(f"{1e3 * seconds / steps:.3f} ms per step")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=8, help="of 8 ions, along an edge")
    parser.add_argument("--steps", type=int, default=2000)
    usual = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=("cuda", "cpu"), default=usual)
    given = parser.parse_args()
    if given.cells < 3 or given.steps < 1:
        parser.error("the cutoff needs 3 cells or more, and a run 1 step or more")
    simulate(2 * given.cells, given.steps, given.device)
