"""Whatever steps came before, one gives what a new system gives for the latest inputs."""

import coulombd
import numpy as np
import pytest
from charge_sets import assert_close, cloud
from multipole_sets import ALPHAS, CELL, CHARGES, CHI, HARDNESSES, POSITIONS, moments

STEPS = {
    "plain": lambda system, **step: system.evaluate(**step),
    "outputs": lambda system, **step: system.evaluate(fields=True, **step),
    "equilibrate": lambda system, **step: system.equilibrate(CHI, HARDNESSES, **step),
    "polarize": lambda system, **step: system.polarize(ALPHAS / 4, **step),
}


def new_inputs(random, shift):
    """Any few of a step's."""
    seed = int(random.integers(1000))
    positions, charges, cell = cloud(seed)
    inputs = {"positions": positions + shift, "charges": charges}
    inputs |= {"cell": cell * random.uniform(1, 1.02)} | moments(seed=seed)
    return {name: each for name, each in inputs.items() if random.random() < 0.2}


@pytest.mark.parametrize(
    "dtype, shift", [("float64", 0), ("float32", 0), ("float32", 500)]
)
def test_random_steps(engine, dtype, shift):
    random = np.random.default_rng(shift)
    options = {"coulomb_constant": 1, "pairs": [[0, 1]], "connection": engine}
    latest = {"positions": POSITIONS + shift, "charges": CHARGES, "cell": CELL}
    system = coulombd.System(**latest, dtype=dtype, **options)
    for _ in range(25):
        step, given = STEPS[random.choice(list(STEPS))], new_inputs(random, shift)
        event = random.integers(6)
        if event == 0 and not shift:
            for name in (given.keys() & latest.keys()) - {"cell"}:
                getattr(system.buffers, name)[:] = latest[name] = given.pop(name)
        elif event == 1:
            latest["coulomb_scales"] = random.random(1)
            system.set_parameters(coulomb_scales=latest["coulomb_scales"])
        elif event == 2:
            with pytest.raises(coulombd.InvalidError, match="negative"):
                step(system, widths=-1)
        latest |= given
        found = step(system, **given)
        wanted = step(coulombd.System(**latest, tolerance=1e-6, **options))
        assert_close(found.forces, wanted.forces, 2e-4)
