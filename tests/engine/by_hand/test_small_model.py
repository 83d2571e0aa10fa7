import html
import math
import random
import re

import pytest
import torch
import torch.nn.functional as F

from engine import InputError
from engine.by_hand import START, edits, findings, worked
from engine.by_hand.design import INTENDED
from engine.figures.by_hand.sheet import Sheet, number
from engine.figures.by_hand.steps import steps_of
from tests.engine.by_hand.scrambled import DESIGNS, scrambled


def on_paper(setup):
    """The same model in float64 and plain matrix algebra: its loss, probabilities and weights."""
    w = {name: grid.double().requires_grad_() for name, grid in setup.weights.items()}
    on, count = setup.switches, len(setup.ids)

    def norm(x, n):
        return x / (x.square().mean(1, keepdim=True) + 1e-5).sqrt() * w[f"stretch{n}"]

    def attention(x):
        fetched = []
        for head in "01":
            scores = (x @ w["query" + head]) @ (x @ w["key" + head]).T
            scores = scores / (math.sqrt(2) if on["scale"] == "on" else 1)
            if on["mask"] == "on":
                scores = scores + torch.full((count, count), -math.inf).triu(1)
            fetched.append(scores.softmax(1) @ x @ w["value" + head])
        return torch.cat(fetched, 1) @ w["gather"]

    def neurons(x):
        fire = {"relu": F.relu, "gelu": F.gelu, "off": lambda y: y}[on["activation"]]
        return fire(x @ w["expand"]) @ w["compress"]

    x = w["table"][list(setup.ids)] + (w["places"][:count] if on["positions"] == "on" else 0)
    if on["norm"] == "pre":
        x = x + attention(norm(x, 0))
        x = norm(x + neurons(norm(x, 1)), 2)
    else:
        x = norm(x + attention(x), 0)
        x = norm(x + neurons(x), 1)
    chances = (w["scoring"] @ x[-1]).softmax(0)
    return -chances[setup.target].log(), chances, w


@pytest.mark.parametrize("design", DESIGNS)
def test_probabilities_gradients_and_a_step_match_plain_algebra(design):
    done = worked(listed := scrambled(design))
    loss, chances, weights = on_paper(done.setup)
    loss.backward()
    assert done.chances == pytest.approx(chances.tolist(), abs=1e-5)
    assert done.loss == pytest.approx(loss.item(), abs=1e-4)
    learned = worked(f"{listed},learn=0.01")
    for name, weight in weights.items():
        slope = torch.zeros_like(weight) if weight.grad is None else weight.grad
        nudged = (weight - 0.01 * slope).float()
        torch.testing.assert_close(learned.setup.weights[name], nudged, atol=1e-5, rtol=0)
    assert learned.loss < done.loss


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_it_starts_with_round_weights_that_do_what_its_notes_say(norm):
    assert all((grid * 2).frac().eq(0).all() for grid in START.weights.values())
    said = {}
    for neuron, done in enumerate(findings.on_each_sentence(worked(f"norm={norm}").setup)):
        assert (findings.most_read(done, 0), findings.most_read(done, 1)) == (0, 1)
        assert findings.loudest_neuron(done) == neuron
        assert max(done.chances) > 0.8
        said[" ".join(done.setup.tokens)] = START.words[findings.leader(done.chances)]
    assert said == {
        "Italy eats fresh": "pizza",
        "Japan eats fresh": "sushi",
        "Italy drinks fresh": "coffee",
        "Japan drinks fresh": "tea",
    }


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_the_loss_falls_at_a_modest_rate(rate):
    for ids in INTENDED:
        sentence = f"id.0={ids[0]},id.1={ids[1]}"
        assert worked(f"{sentence},learn={rate}").loss < worked(sentence).loss - 0.001


def test_word_order_counts_only_with_positions():
    one, other = "tokens=4,id.1=1,id.2=2", "tokens=4,id.0=1,id.1=0,id.2=2"
    assert findings.leader(worked(one).chances) != findings.leader(worked(other).chances)
    without = [worked(f"{each},positions=off").chances for each in (one, other)]
    assert without[0] == pytest.approx(without[1], abs=1e-6)


def as_python(note):
    """The sum that a reader sees, and what it is said to come to."""
    said = re.search(r"</small><span>(.*)<i>", note)[1].replace("<sup>", "**(")
    said = html.unescape(re.sub("<.*?>", "", said.replace("</sup>", ")")))
    said = re.sub(r"−([\d.]+|∞)", r"(-\1)", said)
    *sums, result = re.split(" [=→] ", said)
    for words, code in {
        r"row \d of the table has |, as .*": "",
        r"the larger of (.*) and 0": r"max(\1, 0)",
        r"the share of a bell curve that lies below (.*)": r"(1 + erf(\1 / sqrt(2))) / 2",
        r"a later word, so it is hidden": "-inf",
        r"√2": "sqrt(2)",
        r"−ln": "-log",
    }.items():
        sums = [re.sub(words, code, each) for each in sums]
    signs = str.maketrans({"×": "*", "÷": "/", "²": "**2", "√": "sqrt", "∞": "inf"})
    return [eval(each.translate(signs), vars(math).copy()) for each in (*sums, result)]


@pytest.mark.parametrize("design", DESIGNS)
def test_each_written_sum_comes_to_the_number_in_its_cell(design):
    done = worked(scrambled(design))
    sheet = Sheet(done, steps_of(done))
    notes, checked = sheet.spec()["notes"], 0
    assert sheet.grids.keys() == done.numbers.keys()
    for grid in sheet.grids.values():
        assert done.numbers[grid.name].shape == (len(grid.rows), len(grid.columns))
        for cell in grid.cells():
            assert str(cell) in notes, "every number is on the screen"
            for value in as_python(notes[str(cell)]) if grid.rule else ():
                wanted = done.plain[grid.name][cell.row][cell.column]
                assert value == pytest.approx(wanted, abs=0.012, rel=0.01), notes[str(cell)]
                checked += 1
    assert checked > 500


@pytest.mark.parametrize("design", DESIGNS[:2])
def test_a_cell_changes_only_if_one_that_it_lights_has(design):
    listed, draw = scrambled(design), random.Random(0)
    for name, weights in worked(listed).gradients.items():
        row, column = (draw.randrange(size) for size in weights.shape)
        after = worked(f"{listed},{name}.{row}.{column}=1.7")
        sheet = Sheet(after, [], before=worked(listed))
        assert (name, row, column) in sheet.changes
        for grid, r, c in sheet.changes.keys() - {(name, row, column)}:
            sources = sheet.grids[grid].rule(r, c).cells
            was, now = sheet.before.plain, after.plain
            assert any(was[g][y][x] != now[g][y][x] for g, y, x in sources), (name, grid, r, c)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("table.0.0=nan", "from -99 to 99, not “nan”"),
        ("table.0.0=100", "from -99 to 99"),
        ("table.9.0=1", "row is a whole number from 0 to 8"),
        ("id.3=1", "from 0 to 2"),
        ("target=²", "from 0 to 8"),
        ("tokens=6", "from 3 to 5"),
        ("word.0=Japan", "already has"),
        ("word.0=%20", "from 1 to 20 characters"),
        ("word.0=a%00", "can't be printed"),
        ("learn=-1", "learning rate"),
        ("shares0.0.0=1", "not an edit"),
        ("mask=maybe", "not an edit"),
        ("scoring.8.2=99;target=0;learn=10", "throw a weight"),
        (";".join(["mask=on"] * 300), "holds 300 edits"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_edit_is_refused_by_name_and_those_before_it_stand(edit, cause):
    with pytest.raises(InputError, match=cause):
        worked(f"id.0=0,{edit}")
    assert edits.usable(f"id.0=0,{edit},mask=off")[0] == "id.0=0"


@pytest.mark.parametrize("value", [0, 99])
@pytest.mark.parametrize("norm", ["pre", "post"])
def test_extreme_weights_still_give_numbers(norm, value):
    done = worked(scrambled(f"norm={norm}", lambda draw: draw.choice([-value, value])))
    assert sum(done.chances) == pytest.approx(1)
    assert math.isfinite(done.loss)
    assert not re.search(r"\bnan\b|\binf\b", str(Sheet(done, steps_of(done)).spec()))


def test_numbers_are_written_as_on_paper():
    values = [2, 1.99999, -0.5, 1.414, 1.001, 0, -0.001, -math.inf, 1234.5678, -2.5e6]
    assert [*map(number, values)] == [
        *("2", "2", "−0.5", "1.41", "1.00", "0", "0.00", "−∞", "1235", "−2.5e6")
    ]
