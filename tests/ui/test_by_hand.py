import re

from engine.by_hand import worked
from engine.figures.markup import action
from tests.ui.runner import show
from ui.lessons.by_hand.experiments import TRIALS


def cells(page, kind=""):
    sheet = page.figure("by_hand")["html"]
    return dict(re.findall(rf'<td[^>]*{kind}[^>]*data-cell="([^"]+)"[^>]*>([^<]*)', sheet))


def test_quick_edits_all_count_and_are_undone_one_by_one():
    page = show("by_hand").send(
        action("nudge", "query0.3.0=0.5"),
        action("nudge", "query0.3.0=0.5"),
        action("type", "table.0.1= −0,25 "),
        action("type", "table.0.1=-0.25"),  # which changes nothing
        action("type", "word.5=a,b=c;%"),
        action("learn"),
    )
    assert page.view["edits"] == (
        "query0.3.0=1.5,query0.3.0=2,table.0.1=-0.25,word.5=a%2Cb%3Dc%3B%25,learn=0.1"
    )
    assert "next word is a,b=c;%" in page.text
    assert cells(show("by_hand", **page.view)) == cells(page)
    page.press(*["↶ Undo"] * 4)
    assert cells(page)["query0.3.0"] == "1.5"


def test_a_number_is_read_as_people_type_it():
    typed = "table.0.1=-1/4", "table.0.2=1½", "id.0=1.0"
    page = show("by_hand").send(*(action("type", each) for each in typed))
    assert page.view["edits"] == "table.0.1=-0.25,table.0.2=1.5,id.0=1"
    assert "divided by 0" in page.send(action("type", "table.0.1=1/0")).around


def test_each_trial_takes_one_undo():
    page = show("by_hand")
    for _, _, edit in TRIALS:
        assert page.send(action("edit", edit)).view["edits"]
        assert "edits" not in page.press("↶ Undo").view


def test_reset_can_be_undone():
    page = show("by_hand", edits="id.0=1,mask=off").press("Reset", "Reset")
    assert "edits" not in page.view
    assert "before_reset" not in page.view
    assert page.press("↶ Undo").view["edits"] == "id.0=1,mask=off"


def test_only_what_the_last_edit_moved_is_marked():
    page = show("by_hand", edits="id.0=1,mask=off")
    marked = cells(page, "gf-changed")
    assert {"masked0.0.1", "shares1.0.2", "finished.0.0"} <= marked.keys()
    assert not [name for name in marked if re.match(r"matches|chances|id|\w+\.2\.", name)]
    assert (
        f"That changed {len(marked)} numbers. The right answer, sushi, stays at 83.2%" in page.text
    )


def test_learning_shows_each_gradient_and_the_falling_loss():
    page = show("by_hand").press("Learn one step", "Learn one step")
    losses = [f"{worked('learn=0.1,' * steps).loss:.3f}" for steps in range(3)]
    assert f"the loss fell: {' → '.join(losses)}" in page.text
    under = re.findall(r'data-value="[^"]+">[^<]+<small>', page.figure("by_hand")["html"])
    assert len(under) == 200
    followed = float(worked("learn=0.1").gradients["scoring"][5, 2])
    assert f"(0.1 × −{-followed:.3f})" in page.figure("by_hand")["notes"]["scoring.5.2"]


def test_a_step_that_is_too_long_is_not_called_a_fall():
    listed = "id.0=1"
    assert worked(f"{listed},learn=1").loss > worked(listed).loss
    assert "the loss rose" in show("by_hand", edits=f"{listed},learn=1").text


def test_a_refused_edit_loses_nothing():
    page = show("by_hand", edits="id.0=1").send(action("type", "key0.0.0=lots"))
    assert "lots" in page.around
    assert page.view["edits"] == "id.0=1"
    page = show("by_hand", edits="id.0=1,id.7=2,mask=off")
    assert "The edits before it are shown" in page.text
    assert page.view["edits"] == "id.0=1"


def test_what_it_knows_is_worked_out_for_the_weights_on_screen():
    assert "It gets 4 of the 4 right" in show("by_hand", tab="knows").text
    assert "It gets 2 of the 4 right" in show("by_hand", tab="knows", edits="activation=off").text
