"""A program written against a release still compiles, links and runs."""

import re
import subprocess
from pathlib import Path

from running import exported_symbols, start_client

ROOT = Path(__file__).resolve().parents[2]
TODAY = [ROOT / "client/include", ROOT / "protocol/include"]


def declarations(folders):
    text = "".join(
        header.read_text() for folder in folders for header in folder.glob("*.h")
    )
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def structs(text):
    """Each struct's members, in order."""
    return {
        name: re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)
        for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", text, re.DOTALL)
    }


def measure(expressions, folders, scratch, preamble=""):
    """What a program with these headers finds each expression to be."""
    lines = [f'printf("%.17g\\n", (double)({each}));' for each in expressions]
    includes = "".join(
        f"#include <{name}.h>\n" for name in ("coulomb", "stddef", "stdio")
    )
    source = scratch / "probe.c"
    source.write_text(f"{includes}{preamble}\nint main(void) {{{''.join(lines)}}}")
    flags = ["-Werror", *(f"-I{folder}" for folder in folders)]
    subprocess.run(["cc", *flags, source, "-o", scratch / "probe"], check=True)
    values = subprocess.check_output([scratch / "probe"], text=True).split()
    return dict(zip(expressions, map(float, values), strict=True))


def test_symbols_stay(release, build):
    assert set((release / "symbols").read_text().split()) <= set(
        exported_symbols(build)
    )


def test_only_the_headers_functions_are_exported(build):
    declared = re.findall(r"\nCOULOMB_EXPORT [^(]*?(\w+)\(", declarations(TODAY))
    assert {symbol.split("@")[0] for symbol in exported_symbols(build)} == set(declared)


def test_members_constants_and_prototypes_stay(release, tmp_path):
    text = declarations([release])
    facts = re.findall(r"(COULOMB_\w+) = ", text) + re.findall(
        r"COULOMB_CONSTANT_\w+", text
    )
    limits = [fact for fact in facts if fact.startswith("COULOMB_MAX_")]
    for name, members in structs(text).items():
        for member in members:
            value = f"(({name} *)0)->{member}"
            facts += [f"offsetof({name}, {member})", f"sizeof({value})"]
            facts += [f"__builtin_classify_type({value})"]
    prototypes = "\n".join(re.findall(r"\nCOULOMB_EXPORT [^;]*;", text))
    then = measure(facts, [release], tmp_path)
    now = measure(facts, TODAY, tmp_path, prototypes)
    assert len(then) > 400
    assert all(now.pop(limit) >= then.pop(limit) for limit in limits)
    assert now == then


def test_structs_have_no_padding_for_later_members_to_fall_in(tmp_path):
    spare = [
        f"sizeof({name})"
        + "".join(f" - sizeof((({name} *)0)->{each})" for each in members)
        for name, members in structs(declarations(TODAY)).items()
    ]
    assert set(measure(spare, TODAY, tmp_path).values()) == {0}


def test_kept_client_runs(release, build, endpoint, tmp_path):
    client = start_client(release, build, endpoint, tmp_path)
    words, _ = client.communicate(timeout=300)
    assert client.returncode == 0
    assert set((release / "words").read_text().splitlines()) <= set(words.splitlines())
