"""Metrics that misbehave as their case's prompt says."""

import os
import signal
import time
from pathlib import Path

from music_eval import Finding, Measure, Metric, MetricOutput, Option


class Trouble(Metric):
    name, version, reads = "trouble", "1", ("prompt", "extra", "id")
    measures = (Measure("size", "bytes in the audio file"),)
    factor = Option(1, "multiplies the size")

    def measure(self, case):
        if log := case.extra.get("log", "").removeprefix("file:"):
            with open(log, "a") as file:
                file.write(f"{case.id} {os.getpid()}\n")
        if case.prompt == "hang":
            time.sleep(600)
        once = case.prompt == "die once" and Path(log).read_text().count(f"{case.id} ") == 1
        if once:  # as when a machine is lost: the Dask worker that started this process dies
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(600)
        if case.prompt == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if case.prompt == "memory":
            bytearray(1 << 60)
        if case.prompt == "raise":
            raise RuntimeError("planted")
        return {
            "size": float("nan")
            if case.prompt == "nan"
            else self.factor * case.path("audio").stat().st_size
        }


class Unversioned(Trouble):
    name, version = "unversioned", None


class ForTimmy:
    name = "legacy"

    def evaluate(self, entry, candidate, reference, config):
        metrics = {
            "shape": {"frames": len(candidate.samples)},
            "floor": config.silence_dbfs,
            "id": entry.id,
        }
        return MetricOutput(metrics, [Finding("seen", "warning", entry.audio.name)])
