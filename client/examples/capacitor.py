"""The charge of a capacitor against its voltage, with a plot.

Two square lattices of metal atoms face each other across a vacuum, and are periodic in
their planes. Units are eV, angstroms, volts and e. The plot needs Matplotlib.
"""

import argparse

import coulombd
import numpy as np
from matplotlib.figure import Figure

K = coulombd.COULOMB_CONSTANTS["eV-angstrom"]
SPACING = 2.5
WIDTH = 0.8  # of each atom's Gaussian charge
HARDNESS = K / (np.sqrt(np.pi) * WIDTH)  # a perfect metal has the self-energy alone
INSET = WIDTH / np.sqrt(np.pi)  # of the surface of a sheet of that width
VOLTAGES = np.linspace(-2, 2, 9)


def charges_of_a_plate(side: int, gap: float) -> list[float]:
    """At each of the voltages."""
    positions = np.array(list(np.ndindex(side, side, 2))) * [SPACING, SPACING, gap]
    plates = np.arange(len(positions)) % 2
    cell = [side * SPACING, side * SPACING, 0]
    with coulombd.System(
        positions, np.zeros(len(positions)), cell, pbc=(1, 1, 0), widths=WIDTH
    ) as system:
        results = [
            system.equilibrate(0, HARDNESS, groups=plates, group_potentials=[0, volts])
            for volts in VOLTAGES
        ]
    return [result.charges[plates == 1].sum() for result in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--side", type=int, default=8, help="atoms along a plate's edge"
    )
    parser.add_argument("--plot", default="capacitor.png", help="the file to write")
    given = parser.parse_args()

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for gap in (10, 20, 40):
        charges = charges_of_a_plate(given.side, gap)
        found = np.polyfit(VOLTAGES, charges, 1)[0]
        ideal = (given.side * SPACING) ** 2 / (4 * np.pi * K * (gap - 2 * INSET))
        print(f"gap {gap} A: {found:.5f} e/V; ideal plates have {ideal:.5f} e/V")
        (dots,) = axes.plot(VOLTAGES, charges, "o", label=f"Gap of {gap} Å")
        axes.plot(VOLTAGES, ideal * VOLTAGES, color=dots.get_color(), linewidth=1)
    axes.set(xlabel="Voltage (V)", ylabel="Charge of a plate (e)")
    axes.legend(title="Lines: ideal plates")
    figure.savefig(given.plot)
    print(f"wrote {given.plot}")


if __name__ == "__main__":
    main()
