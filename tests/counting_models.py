"""A shared model that logs all it is asked, and misbehaves on request. It needs no torch."""

import json
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from music_eval import Measure, Metric, Option, Unmeasurable
from music_eval.core.shared_model import SharedModel


def logged(log, event):
    lines = Path(log).read_text().splitlines() if Path(log).exists() else []
    return [entry for entry in map(json.loads, lines) if entry["event"] == event]


class Counting:
    """Gives each word's length. Some words, and some devices, make something go wrong."""

    def __init__(self, log, fits, device):
        self.log, self.fits, self.device = log, fits, device
        if device == "full":
            raise MemoryError("no room")
        if device == "fatal":
            os.kill(os.getpid(), signal.SIGKILL)
        self.note("load")
        while device.startswith("twin") and len(logged(log, "load")) < 2:
            time.sleep(0.01)  # or one could finish the run before the other has started
        time.sleep({"slow": 1.5, "stuck": 60}.get(device, 0.3))  # meanwhile, requests pile up

    def note(self, event, **facts):
        with open(self.log, "a") as file:
            entry = {"event": event, "device": self.device, "pid": os.getpid(), **facts}
            file.write(json.dumps(entry) + "\n")

    def lengths(self, words):
        self.note("try", words=words)
        if len(words) > abs(self.fits):
            if self.fits < 0:
                os.kill(os.getpid(), signal.SIGKILL)
            raise MemoryError
        if "crash" in words:
            os.kill(os.getpid(), signal.SIGTERM)
        if "hang" in words:
            time.sleep(60)
        if "huge" in words:
            raise MemoryError
        if "raise" in words:
            raise KeyError("raise")
        if "silent" in words:
            raise Unmeasurable("nothing to hear")
        time.sleep(0.4 if any(word.startswith("slow") for word in words) else 0.02)
        self.note("batch", words=words)
        return [np.array([len(word)]) for word in words]


@dataclass(frozen=True)
class Forking(SharedModel):
    def can_fork(self, device):
        return True


class Letters(Metric):
    name, version, needs, reads = "letters", "1", ("prompt",), ()
    measures = (Measure("count", "letters in the prompt", type=int),)

    log = Option("", "a file", in_signature=False)
    device = Option("card0", "pretended devices")
    fits = Option(99, "the largest batch that fits; if negative, a larger one is killed")
    forks = Option(False, "serve several lanes")

    def model(self):
        kind = Forking if self.forks else SharedModel
        arguments = f"{self.log}/log", self.fits
        return kind(Counting, arguments, self.device, identity=f"counting {self.version}")

    def measure(self, case):
        return {"count": int(np.sum(self.model().run("lengths", case.prompt.split())))}


class Twin(Letters):
    name = "twin"


class Unsendable(Letters):
    def model(self):
        return SharedModel(Counting, (object(), 1))
