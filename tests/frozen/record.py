"""Records a release whose folder has its headers and client.c.

Usage: record.py BUILD FOLDER ipc://PATH, with that build's daemon listening there.
"""

import json
import sys
import tempfile
from pathlib import Path

import zmq
from running import exported_symbols, start_client


def relay(client, front, back):
    """Passes messages on until the client ends, and yields each."""
    while client.poll() is None:
        ready, _, _ = zmq.select([front, back], [], [], 0.1)
        if front in ready:
            sender, *frames = front.recv_multipart()
            back.send_multipart(frames)
            yield {"request": [frame.hex() for frame in frames]}
        if back in ready:
            frames = back.recv_multipart()
            front.send_multipart([sender, *frames])
            yield {"reply": [frame.hex() for frame in frames]}


def main():
    build, release = (Path(word).resolve() for word in sys.argv[1:3])
    with tempfile.TemporaryDirectory() as folder:
        context = zmq.Context()
        front, back = context.socket(zmq.ROUTER), context.socket(zmq.DEALER)
        front.bind(f"ipc://{folder}/relay")
        back.connect(sys.argv[3])
        client = start_client(release, build, f"ipc://{folder}/relay", folder)
        messages = [json.dumps(message) for message in relay(client, front, back)]
    assert client.returncode == 0
    (release / "words").write_text(client.stdout.read())
    (release / "symbols").write_text("\n".join(exported_symbols(build)) + "\n")
    (release / "messages.jsonl").write_text("\n".join(messages) + "\n")


if __name__ == "__main__":
    main()
