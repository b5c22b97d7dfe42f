"""Runs a release's client against a build's library."""

import subprocess


def start_client(release, build, endpoint, folder):
    library = build / "lib/libcoulomb.so.1"
    flags = [
        "-std=c11",
        "-Wall",
        "-Werror",
        f"-Wl,-rpath,{library.parent}",
        "-o",
        "client",
    ]
    subprocess.run(
        ["cc", release / "client.c", library, *flags], cwd=folder, check=True
    )
    return subprocess.Popen(
        ["./client", endpoint], cwd=folder, stdout=subprocess.PIPE, text=True
    )


def exported_symbols(build):
    """Each with its symbol version."""
    command = ["nm", "--dynamic", "--defined-only", build / "lib/libcoulomb.so.1"]
    table = map(str.split, subprocess.check_output(command, text=True).splitlines())
    return sorted(name for _, kind, name in table if kind != "A")
