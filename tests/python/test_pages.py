"""The pages' Python runs, and each print() prints what its comment says."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NEEDS = {
    "python": "numpy",
    "ase": "ase",
    "pytorch": "torch",
    "jax": "jax",
    "openmm": "coulombd.openmm",
}


@pytest.mark.parametrize("page", NEEDS)
def test_page(page, capsys):
    pytest.importorskip(NEEDS[page], exc_type=ImportError)
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    promised = re.findall(r"print\(.*\)  # (.*)", code)
    exec(code, {})  # noqa: S102
    assert promised and capsys.readouterr().out.splitlines() == promised
