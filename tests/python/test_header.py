"""The package's idea of the C API is the header's."""

import ctypes
import dataclasses
import re
import shutil
import subprocess
from pathlib import Path

import coulombd
import pytest
from coulombd import _abi, _library

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "client/include/coulomb.h", ROOT / "protocol/include/coulomb_types.h"
HEADER = re.sub(
    r"/\*.*?\*/", "", "".join(map(Path.read_text, HEADERS)), flags=re.DOTALL
)

STRUCTS = {
    "coulomb" + re.sub("([A-Z])", r"_\1", struct.__name__).lower(): struct
    for struct in (*_abi.Sized.__subclasses__(), _abi.View)
}
SCALARS = {
    ctypes.c_char: "char",
    ctypes.c_char_p: "const char *",
    ctypes.c_double: "double",
    ctypes.c_int32: "int32_t",
    ctypes.c_int64: "int64_t",
    ctypes.c_uint32: "uint32_t",
    ctypes.c_uint64: "uint64_t",
}


def members_of(struct):
    size = _abi.Sized._fields_ if issubclass(struct, _abi.Sized) else ()
    return (*size, *struct._fields_)


def claims():
    for c_name, struct in STRUCTS.items():
        yield f"sizeof({c_name}) == {ctypes.sizeof(struct)}"
        for name, kind in members_of(struct):
            place, name = getattr(struct, name), name.rstrip("_")
            member = f"(({c_name} *)0)->{name}"
            yield f"offsetof({c_name}, {name}) == {place.offset}"
            yield f"sizeof({member}) == {place.size}"
            if issubclass(kind, ctypes.Array):
                member, kind = member + "[0]", kind._type_
            if kind is ctypes.c_void_p:
                yield f"__builtin_classify_type({member}) == __builtin_classify_type(&main)"
            elif kind is _abi.View:
                yield f"_Generic({member}, coulomb_view: 1, default: 0)"
            else:
                yield f"_Generic({member}, {SCALARS[kind]}: 1, default: 0)"
    for name, value in vars(_abi).items():
        if name.isupper():
            yield f"COULOMB_{name} == {value}"
    for units, value in coulombd.COULOMB_CONSTANTS.items():
        yield f"COULOMB_CONSTANT_{re.sub('[/-]', '_', units).upper()} == {value!r}"


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_layouts_and_constants(tmp_path):
    lines = [f'puts(({claim}) ? "" : "{claim}");' for claim in claims()]
    source = tmp_path / "probe.c"
    source.write_text(
        "#include <coulomb.h>\n#include <stddef.h>\n#include <stdio.h>\n"
        "int main(void) {\n" + "\n".join(lines) + "\n}\n"
    )
    folders = [f"-I{header.parent}" for header in HEADERS]
    subprocess.run(["cc", *folders, source, "-o", tmp_path / "probe"], check=True)
    printed = subprocess.check_output([tmp_path / "probe"], text=True)
    assert printed == "\n" * len(lines), printed.strip()


def test_every_struct_and_unit_is_known():
    assert set(re.findall(r"typedef struct (\w+) \{", HEADER)) == set(STRUCTS)
    units = re.findall(r"#define COULOMB_CONSTANT_", HEADER)
    assert len(units) == len(coulombd.COULOMB_CONSTANTS)


def ctype_of(declared):
    """Of a parameter without its name, or of a return value."""
    base = declared.replace("const", "").replace("*", "").strip()
    known = {name: kind for kind, name in SCALARS.items()} | STRUCTS
    known |= {"coulomb_status": ctypes.c_int32, "void": None}
    stars = declared.count("*")
    if base in ("coulomb_connection", "coulomb_system", "char"):
        kind, stars = ctypes.c_char_p if base == "char" else ctypes.c_void_p, stars - 1
    else:
        kind = known[base]
    return ctypes.POINTER(kind) if stars else kind


def test_signatures():
    for name, signature in _library.SIGNATURES.items():
        pattern = rf"COULOMB_EXPORT ([^;(]*)coulomb_{name}\(([^)]*)\)"
        returned, taken = re.search(pattern, HEADER).groups()
        taken = [] if taken == "void" else taken.split(",")
        declared = [returned, *(re.sub(r"\w+$", "", each) for each in taken)]
        assert tuple(map(ctype_of, declared)) == signature, name


def test_every_option_and_plan_member_has_its_keyword():
    def names(struct):
        return {name for name, _ in struct._fields_} - {"reserved"}

    assert set(coulombd.Options.__annotations__) == names(_abi.Options)
    assert {each.name for each in dataclasses.fields(coulombd.Plan)} == names(_abi.Plan)


def test_every_status_has_its_exception():
    plain = {"protocol", "system"}
    for name, number in re.findall(r"COULOMB_E_(\w+) = (\d+)", HEADER):
        error = _library.last_error(int(number))
        assert error.status == name.lower().replace("_", "-")
        assert (type(error) is coulombd.Error) == (error.status in plain)


def test_version_is_the_projects():
    assert f"VERSION {coulombd.__version__} " in (ROOT / "CMakeLists.txt").read_text()
