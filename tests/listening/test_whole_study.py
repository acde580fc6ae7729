"""A rater takes a whole study by mouse, by keyboard and on a phone."""

import pytest

from music_eval import analyze_listening_study
from tests.listening.pages import (
    PHONE,
    button,
    see,
)
from tests.listening.studies import HOSTILE, build

SCORES = {"reference": 100, "loudnet": 80, "anchor70": 50, "quietnet": 30, "anchor35": 0}


class Rater:
    """Takes a study with one kind of input, and always finds loudnet the better system."""

    def __init__(self, page, key, hands):
        self.page, self.key, self.hands = page, key, hands

    def hit(self, target, **where):
        (target.tap if self.hands == "phone" else target.click)(**where)

    def activate(self, name):
        if self.hands != "keyboard":
            return self.hit(button(self.page, name))
        while self.page.evaluate("document.activeElement.textContent") != name:
            self.page.keyboard.press("Tab")
        self.page.keyboard.press("Enter")

    def play(self, target, key):
        if self.hands == "keyboard":
            self.page.keyboard.press(key)
        else:
            self.hit(self.page.locator(target))

    def answer(self, position):
        for group in self.page.locator("fieldset").all():
            if self.hands == "keyboard":
                self.page.keyboard.press(str(position + 1))
            else:
                self.hit(group.locator("label").nth(position))

    def ab(self, trial):
        for side in "AB":
            # A switch keeps the position, so the clip may end before enough of it is heard.
            while self.page.locator(f"#heard-{side}").inner_text() != "ready":
                self.play(f"#side-{side}", side)
                self.page.locator(
                    f"#heard-{side}:text('ready'), #play:text('Play')"
                ).first.wait_for()
        self.answer(0 if trial["system_a"] == "loudnet" else 2)

    def mos(self, trial):
        assert self.page.locator("fieldset input").first.is_disabled()
        self.play("#play", "Space")
        self.page.locator("#heard-clip", has_text="ready").wait_for()
        self.answer(4 if trial["system"] == "loudnet" else 1)

    def mushra(self, trial):
        self.play("#reference", "R")
        self.page.locator("#hint", has_text="Play and rate").wait_for()
        for signal_ in trial["signals"]:
            row, score = f"[data-signal={signal_['id']}]", SCORES[signal_["system"]]
            self.play(f"{row} button", self.page.locator(f"{row} button").inner_text())
            slider = self.page.locator(f"{row} input:enabled")
            slider.wait_for()
            assert self.page.locator(".signal input:enabled").count() == 1
            if self.hands == "keyboard":
                for key in ["Home", *["PageUp"] * (score // 10)]:
                    self.page.keyboard.press(key)
            else:
                box, thumb = slider.bounding_box(), 21
                x = thumb / 2 + (box["width"] - thumb) * score / 100
                self.hit(slider, position={"x": x, "y": box["height"] / 2})

    def rate(self, position):
        self.page.locator(f"#progress[value='{position}']").wait_for()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        getattr(self, self.key["method"])(self.key["trials"][self.key["orders"][0][position]])
        if self.hands == "keyboard":
            self.page.keyboard.press("Enter")
        else:
            self.activate("Next")


@pytest.mark.parametrize("hands", ["mouse", "keyboard", "phone"])
@pytest.mark.parametrize("method", ["ab", "mos", "mushra"])
def test_a_whole_study_with_a_reload_and_a_restart(method, hands, tmp_path, serve, profile):
    design = {"ab": {"min_listen_seconds": 0.2}, "mos": {"min_listen_seconds": None}, "mushra": {}}
    items = {"ab": 3, "mos": 1, "mushra": 2}[method]
    folder, key = build(tmp_path, method, items, **design[method])
    server = serve(folder, "--token", "open", "--completion-code", "DONE")
    page = profile(**(PHONE if hands == "phone" else {}))
    rater = Rater(page, key, hands)
    page.goto(server.link)
    see(page, "3 trials, and takes about 1 minute" if method == "ab" else "2 trials, after 1 for")
    rater.activate("Start")
    rater.rate(0)
    page.reload()
    rater.rate(1)
    server.kill()
    server.start()
    assert page.locator("#planted").count() == 0
    if method != "mushra":
        assert page.locator("#description").inner_text().startswith(f"Description\n{HOSTILE}")
    rater.rate(2)
    rater.activate("Finish")
    see(page, "Your completion code: DONE")
    page.reload()
    see(page, "Your completion code: DONE")

    report = analyze_listening_study(folder)
    assert report["unfinished_raters"] == 0
    assert report["rater_screening"][0]["flags"] == []
    expected = {"ab": {"loudnet": 1, "quietnet": 0}, "mos": {"loudnet": 5, "quietnet": 2}}
    assert list(report["ratings"]) == key["criteria"]
    for systems in report["ratings"].values():
        means = {system: own["mean"] for system, own in systems.items()}
        assert means == expected.get(method, pytest.approx(SCORES, abs=2))
