"""The second talk, with the bundled model in place of the four large ones that it names."""

from msgspec.structs import replace

from tests.ui.runner import show
from ui.server import talks

CLICK = {"action": "clicker", "argument": "on"}
SMALL = {"model": "tiny", "text": "We flew to Italy and ate"}


def test_a_clicker_alone_gives_all_of_it(monkeypatch):
    real = talks.shipped("sequel")
    scenes = [replace(it, view=it.view | SMALL) for it in real.scenes]
    for at, scene in enumerate(scenes):
        if (tab := scene.view.get("tab")) in ("teach", "prefer"):
            scenes[at] = replace(scene, view=scene.view | {f"{tab}_steps": 2})
    monkeypatch.setattr(talks, "shipped", lambda name: real.with_scenes(scenes))
    shown = show("fine_tuning", "5" * 32, model="tiny", present=1)
    shown.send({"action": "talk", "argument": "sequel"})
    presses = {}
    for number, scene in enumerate(scenes, 1):
        assert scene.notes and scene.values.items() <= shown.view.items()
        tab = scene.view.get("tab")
        assert not shown.state.notices
        assert ("gf-notice" in shown.markup) == (tab == "template"), tab  # tiny has no template
        while shown.view["scene"] == str(number) != str(len(scenes)):
            presses[tab] = presses.get(tab, 0) + 1
            assert presses[tab] < 12 and not shown.send(CLICK).state.refusal
    assert (presses["teach"], presses["prefer"], presses["examples"]) == (2, 2, 6)
