"""Holds a build to what each release has promised.

A release's folder is made once, with record.py, and never changed.
"""

from pathlib import Path

import pytest

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(params=["local", "zeromq"])
def endpoint(request, daemon):
    return daemon.endpoint if request.param == "local" else daemon.zeromq_endpoint
