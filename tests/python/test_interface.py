"""The public names and signatures are those of interface.txt, which may only grow."""

import dataclasses
import importlib
import inspect
import typing
from pathlib import Path

import pytest

PINNED = Path(__file__).with_name("interface.txt").read_text().splitlines()


def signature_of(function):
    """Without annotations, whose spelling depends on the versions of Python and NumPy."""
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty) for each in signature.parameters.values()
    ]
    return str(inspect.Signature(bare))


def lines_of_class(name, kind):
    if issubclass(kind, Exception):
        bases = ", ".join(base.__name__ for base in kind.__bases__)
        yield f"{name}({bases}): {kind.status}"
    elif typing.is_typeddict(kind):
        yield from (f"{name}[{key}]" for key in kind.__annotations__)
    elif dataclasses.is_dataclass(kind):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
    else:
        is_built_by_users = kind.__name__ in ("System", "CoulombCalculator")
        specials = ["__enter__", "__exit__", *["__init__"] * is_built_by_users]
        for member, value in vars(kind).items():
            if member == "calculate":  # its signature is ASE's to choose
                continue
            if not member.startswith("_") or member in specials:
                yield from lines_of(f"{name}.{member}", value)


def lines_of(name, value):
    if inspect.isclass(value):
        yield from lines_of_class(name, value)
    elif inspect.isfunction(value):
        yield name + signature_of(value)
    elif isinstance(value, property) and value.fset:
        yield f"{name}, settable"
    elif isinstance(value, (list, typing.Mapping)):
        yield from (f"{name}[{key}]" for key in value)
    else:
        yield name


def interface_of(path):
    module = importlib.import_module(path)
    for name in module.__all__:
        yield from lines_of(f"{path}:{name}", getattr(module, name))


@pytest.mark.parametrize(
    "path",
    ["coulombd", "coulombd.ase", "coulombd.jax", "coulombd.openmm", "coulombd.torch"],
)
def test_interface(path):
    pytest.importorskip(path.removeprefix("coulombd."))
    if path == "coulombd.openmm":  # it may be a release that has no plugin
        pytest.importorskip(path, exc_type=ImportError)
    pinned = {line for line in PINNED if line.startswith(f"{path}:")}
    assert set(interface_of(path)) == pinned
