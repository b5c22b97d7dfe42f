"""Runs a script with LAMMPS's own long-range style and then with ours."""

import chains
from host import MODES, rms

TOLERANCE = 1e-6
LIMIT = 3e-5  # also covers LAMMPS's approximate erfc, and a few steps of drift
LOOK = "run 0 post no\nMEASURE"
REAL = chains.Units()


def compare(
    lammps,
    script,
    modes=MODES,
    ranks=1,
    pressure=True,
    terms=True,
    limit=LIMIT,
    stock="ewald 1e-9",
    tolerance=TOLERANCE,
    **options,
):
    """The script says KSPACE for the style. Further columns of MEASURE are compared as one array.
    Returns our outcomes."""
    options.setdefault("files", {"chains": chains.data_file(REAL)})
    ewald = script.replace("KSPACE", f"kspace_style {stock}")
    reference = lammps.run(ewald, ranks, **options).states
    assert len(reference) == script.count("MEASURE")
    outcomes = []
    for mode in modes:
        style = f"kspace_style coulombd {tolerance} {MODES[mode]}"
        outcomes.append(lammps.run(script.replace("KSPACE", style), ranks, **options))
        for number, (ours, theirs) in enumerate(
            zip(outcomes[-1].states, reference, strict=True)
        ):
            where = f"{mode}, state {number}"
            energy = abs(theirs.coulomb) + abs(theirs.thermo["evdwl"])
            assert rms(ours.forces - theirs.forces) <= limit * rms(theirs.forces), where
            for key in ("pe", "evdwl") if terms else ("pe",):
                assert abs(ours.thermo[key] - theirs.thermo[key]) <= limit * energy, (
                    where
                )
            if theirs.further.size:
                assert rms(ours.further - theirs.further) <= limit * rms(
                    theirs.further
                ), where
            if pressure:
                assert rms(ours.pressure - theirs.pressure) <= limit * rms(
                    theirs.pressure
                ), where
    return outcomes


def after_each(*changes):
    return "".join(f"\n{change}\n{LOOK}" for change in changes)


def plans(outcome):
    return outcome.log.count("measured error")
