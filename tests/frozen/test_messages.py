"""A release's requests, byte for byte, still get replies with all that they had."""

import json
import socket
import struct

import msgpack
import numpy as np
import pytest
import zmq

ALWAYS_RECORDED = {"hello", "create", "step", "batch", "destroy", "error"}
RECORDED_TYPES = {"1.0": {"join", "status"}, "1.1": {"parameters"}}


class ZeroMQ:
    def __init__(self, endpoint):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.rcvtimeo, self.socket.linger = 120_000, 0
        self.socket.connect(endpoint)
        self.send, self.receive = self.socket.send_multipart, self.socket.recv_multipart


class Local:
    def __init__(self, endpoint):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(120)
        self.socket.connect(endpoint.removeprefix("unix:"))
        self.read = self.socket.makefile("rb").read

    def send(self, frames):
        prefix = struct.pack(
            f"<4sI{len(frames)}Q", b"CLMB", len(frames), *map(len, frames)
        )
        self.socket.sendall(prefix + b"".join(frames))

    def receive(self):
        magic, count = struct.unpack("<4sI", self.read(8))
        assert magic == b"CLMB"
        return [
            self.read(size)
            for size in struct.unpack(f"<{count}Q", self.read(8 * count))
        ]


def unpack(frames):
    header = msgpack.unpackb(frames[0])
    return header, dict(zip(header.pop("arrays"), frames[1:], strict=True))


def assert_has_keys(now, then):
    for key, value in then.items():
        assert value is None or type(now[key]) is type(value), key
        if isinstance(value, dict):
            assert_has_keys(now[key], value)


def assert_answers_alike(now, then, array_type):
    (header, arrays), (old_header, old_arrays) = now, then
    for key in {"type", "status", "protocol", "atoms", "members"} & old_header.keys():
        assert header[key] == old_header[key], header
    assert_has_keys(header, old_header)
    for key in {"energy", "virial", "dedl"} & old_header.get("result", {}).keys():
        assert header["result"][key] == pytest.approx(
            old_header["result"][key], abs=1e-3
        )
    for name, old in old_arrays.items():
        if name == "report":
            assert_has_keys(json.loads(arrays[name]), json.loads(old))
        else:
            values, old_values = (
                np.frombuffer(each, array_type) for each in (arrays[name], old)
            )
            assert values == pytest.approx(old_values, abs=1e-3), name


def test_recorded_conversation(release, endpoint):
    link = (Local if endpoint.startswith("unix:") else ZeroMQ)(endpoint)
    tokens, early, types = {}, {}, set()
    array_type = None
    for line in (release / "messages.jsonl").read_text().splitlines():
        ((direction, frames),) = json.loads(line).items()
        frames = [bytes.fromhex(frame) for frame in frames]
        if direction == "request":
            for old, new in tokens.items():
                frames[0] = frames[0].replace(msgpack.packb(old), msgpack.packb(new))
            header, _ = unpack(frames)
            if header["type"] in ("create", "batch"):  # a step is of the latest system
                array_type = header.get("array_type", "float64")
            link.send(frames)
            continue
        then = unpack(frames)
        while then[0]["id"] not in early:
            reply = unpack(link.receive())
            early[reply[0]["id"]] = reply
        now = early.pop(then[0]["id"])
        assert_answers_alike(now, then, array_type)
        types.add(now[0]["type"])
        if "system" in then[0]:
            tokens[then[0]["system"]] = now[0]["system"]
    assert types == RECORDED_TYPES[release.name] | ALWAYS_RECORDED
    link.socket.close()
