"""A game that sends a video's frames through the SDK, and then waits: player.py VIDEO"""

import sys
import time
from pathlib import Path

import av

from glitchwatch.sdk import Client

client = Client(game="Neverball")
assert client.wait_connected(120)
with av.open(sys.argv[1]) as video:
    for frame in video.decode(video=0):
        while not client.send(frame.to_ndarray(format="rgb24"), time_ns=int(frame.time * 1e9)):
            time.sleep(0.1)
        time.sleep(0.03)
Path("done").touch()
time.sleep(600)
