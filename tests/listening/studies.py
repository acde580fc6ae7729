"""Small studies of every method, and a server for them."""

import contextlib
import http.client
import json
import subprocess
import sys

import numpy as np

from music_eval import init_listening_study
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave

RATE = 24_000
LEVELS = {"quietnet": 0.02, "loudnet": 0.5}
HOSTILE = "</script><b id=planted>|x"


def sound(seed, seconds=1.0):
    return np.random.default_rng(seed).uniform(-1, 1, round(seconds * RATE))


def write_manifests(folder, items=3, seconds=1.0, levels=LEVELS, **fields):
    """Each system plays the references at a level of its own."""
    for n in range(items):
        write_wave(folder / f"references/{n}.wav", 0.3 * sound(n, seconds), RATE)
    for system, level in levels.items():
        rows = []
        for n in range(items):
            write_wave(folder / f"{system}/{n}.wav", level * sound(n, seconds), RATE)
            row = {"id": f"case{n}", "audio": f"{system}/{n}.wav", "prompt": f"{HOSTILE} {n}"}
            extra = {
                "reference": f"references/{n}.wav",
                "labels": {"genre": ["pop", "folk"][n % 2]},
            }
            rows.append({**row, **extra, **fields})
        write_records(folder / f"{system}.jsonl", rows)
    return {system: folder / f"{system}.jsonl" for system in levels}


def write_checks(folder, name, answers, seconds=1.0):
    """Write gold clips or traps, and return their list."""
    for n in range(len(answers)):
        write_wave(folder / f"{name}{n}.wav", 0.1 * sound(100 + n, seconds), RATE)
    rows = [{"audio": f"{name}{n}.wav", "answer": answer} for n, answer in enumerate(answers)]
    write_records(folder / f"{name}.jsonl", rows)
    return folder / f"{name}.jsonl"


def build(folder, method="ab", items=3, **design):
    """Return the folder and the key of a study that is quick to take."""
    usual = {
        "ab": {"criteria_preset": "musicprefs", "repeat_fraction": 0, "min_listen_seconds": 0},
        "mos": {"practice_trials": 1, "min_listen_seconds": 0},
        "mushra": {"min_listen_seconds": 0.2},
    }[method]
    manifests = write_manifests(folder, items)
    design = {"method": method, "seed": 1, **usual, **design}
    return folder / "study", init_listening_study(manifests, folder / "study", **design)


def response_of(key, rater, rating="A"):
    answers = [
        {"trial_id": trial["id"], "ratings": dict.fromkeys(key["criteria"], rating)}
        for trial in key["trials"]
    ]
    return {"study_id": key["study_id"], "rater_id": rater, "answers": answers}


class Server:
    """`serve-listening-study` in a process of its own, on a loopback port."""

    def __init__(self, folder, *flags):
        self.folder, self.flags, self.port = folder, flags, 0
        self.start()

    def start(self):
        command = ["serve-listening-study", self.folder, "--port", str(self.port), *self.flags]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "music_eval", *command], stdout=subprocess.PIPE, text=True
        )
        self.link = self.process.stdout.readline().split()[-1]
        self.port = int(self.link.split("/")[2].partition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def request(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        with contextlib.closing(connection):
            method, sent = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path, sent, headers)
            response = connection.getresponse()
            return response.status, response.read(), dict(response.getheaders())

    def ask(self, path, body=None, **headers):
        return self.request(path, body, **headers)[:2]

    def post(self, path, body):
        status, reply = self.ask(path, body)
        return status, json.loads(reply)
