"""A panel's answers as one long list of ratings, whatever the method or the tool they came from."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from music_eval.listening.study import CHOICES, CONTROLS, REFERENCE, Data, Scale, Study

SHARE_OF_A = dict(zip(CHOICES, (1.0, 0.0, 0.5), strict=True))


class Clip(NamedTuple):
    """What was rated. `source` is the unit that intervals resample: a prompt, or a recording."""

    system: str
    case_id: str
    source: str
    sha256: str | None = None
    labels: tuple[tuple[str, str], ...] = ()


class Rating(NamedTuple):
    """One rater's word on one clip and criterion.

    Attributes
    ----------
    role : "test", "practice", "gold" or "trap"; "draft" where the trial was begun and left
    value : None, like `criterion`, where a draft has only a note. In an A/B study it is 1 if
        `clip`, on side A, was chosen over `other`, 0 if it was not, and a half for a tie.
    listened_seconds : to the clip; in an A/B study, to the less heard of the two
    """

    rater: str
    trial: str
    role: str
    clip: Clip
    criterion: str | None
    value: float | None
    note: str = ""
    listened_seconds: float | None = None
    other: Clip | None = None


@dataclass(frozen=True)
class Panel:
    """Everything that raters entered. `key` and `responses` are absent for webMUSHRA's results."""

    method: str
    study_id: str
    title: str
    criteria: list[str]
    scale: Scale | None
    ratings: list[Rating]
    finished: dict[str, bool]  # rater → whether they pressed Finish
    key: Study | None = None
    responses: list[Data] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hidden_reference: str | None = None
    controls: list[str] = field(default_factory=list)  # MUSHRA's signals that do not compete

    def counted(self, without: Collection[str] = ()) -> list[Rating]:
        """Return the ratings that results rest on."""
        return [r for r in self.ratings if r.role == "test" and r.rater not in without]


def _labels(trial: Data) -> tuple[tuple[str, str], ...]:
    return tuple((trial.get("labels") or {}).items())


def ab_source(trial: Data) -> str:
    return trial.get("prompt") or trial.get("case_id_a") or trial["source_id"]


def ab_clip(trial: Data, side: str) -> Clip:
    case_id = str(trial.get(f"case_id_{side}", trial["source_id"]))
    sha256 = trial.get(f"sha256_{side}")
    return Clip(trial[f"system_{side}"], case_id, ab_source(trial), sha256, _labels(trial))


def _clips(key: Study, trial: Data) -> dict[str, Clip]:
    """Return a trial's clips under the names that its listening times have."""
    if key.method == "ab":
        return {side.upper(): ab_clip(trial, side) for side in "ab"}
    source = str(trial["source_id"])
    signals = trial["signals"] if key.method == "mushra" else [{**trial, "id": "clip"}]
    return {
        own["id"]: Clip(
            own.get("system", ""),
            trial.get("case_id", source),
            source,
            own.get("sha256"),
            _labels(trial),
        )
        for own in signals
    }


def _ratings(
    key: Study, rater: str, answer: Data, role: str, clips: dict[str, Clip]
) -> Iterator[Rating]:
    heard, note = answer.get("listened_seconds", {}), answer["note"]
    head = (rater, answer["trial_id"], role)
    for name, value in answer["ratings"].items():
        if key.method == "ab":
            least = min(heard.values(), default=None)
            yield Rating(*head, clips["A"], name, SHARE_OF_A[value], note, least, clips["B"])
        elif key.method == "mos":
            yield Rating(*head, clips["clip"], name, value, note, heard.get("clip"))
        else:
            yield Rating(*head, clips[name], key.criteria[0], value, note, heard.get(name))
    if note and not answer["ratings"]:
        clip = next(iter(clips.values()))
        clip = clip._replace(system="") if key.method == "mushra" else clip
        yield Rating(*head, clip, None, None, note, other=clips.get("B"))


def study_panel(key: Study, responses: list[Data], warnings: list[str]) -> Panel:
    """Return the panel that gave these responses to one of our studies."""
    clips = {trial["id"]: _clips(key, trial) for trial in key.trials}
    ratings: list[Rating] = []
    for response in responses:
        for part in ("answers", "drafts"):
            for answer in response.get(part, ()):
                trial = key.trial(answer["trial_id"])
                role = "draft" if part == "drafts" else trial.get("role", "test")
                ratings += _ratings(key, response["rater_id"], answer, role, clips[trial["id"]])
    return Panel(
        method=key.method,
        study_id=key.id,
        title=str(key.data.get("title", "")),
        criteria=key.criteria,
        scale=key.data.get("scale"),
        ratings=ratings,
        finished={response["rater_id"]: response["finished"] for response in responses},
        key=key,
        responses=responses,
        warnings=warnings,
        hidden_reference=REFERENCE if key.method == "mushra" else None,
        controls=list(CONTROLS) if key.method == "mushra" else [],
    )
