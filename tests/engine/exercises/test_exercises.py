"""Every exercise, over many seeds, against a student who has only the printed page."""

import hashlib
import math
import os
import random
import re
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
import torch
from pytest import approx

from engine import InputError, exercises
from engine.exercises import STAGES, Goal, Predict, WorkOut, answer_key, worksheet
from engine.exercises.dice import Dice
from engine.exercises.kinds import Between
from engine.figures.glossary import as_text
from tests.engine.exercises import students
from tests.engine.exercises.students import Printed

SEEDS = [*range(500 if os.environ.get("EXHAUSTIVE") else 24), 999_999]
for_stage = cache(exercises.for_stage)  # its own cache is smaller than an exhaustive run


def of_kind(kind):
    """Read from the makers' annotations, so that collecting tests draws nothing."""
    cases = [
        (stage, name)
        for stage, makers in STAGES.items()
        for name, maker in makers.items()
        if maker.__annotations__["return"] is kind
    ]
    return pytest.mark.parametrize(("stage", "name"), cases)


def sittings(stage, name):
    for seed in SEEDS:
        exercise = for_stage(stage, seed)[name]
        yield exercise, Printed(exercise), getattr(students, f"{stage}_{name}")


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_has_all_three_kinds_and_sets_differ(stage):
    assert {type(it) for it in for_stage(stage, 1).values()} == {WorkOut, Predict, Goal}
    for name in STAGES[stage]:
        printed = {it.asked + it.tables() for it, _, _ in sittings(stage, name)}
        assert len(printed) >= 15, name


@of_kind(WorkOut)
def test_a_number_is_right_and_each_mistake_earns_its_own_hint(stage, name):
    for exercise, printed, solve in sittings(stage, name):
        found = solve(printed)
        answer = found.pop("")
        assert exercise.answer == approx(answer, abs=1e-5)
        assert exercise.form != "whole" or answer == approx(round(answer))
        assert exercise.check([f"{answer:.2f}"]).is_right
        assert exercise.check([exercise.solved]).is_right
        assert exercise.solved in as_text(exercise.steps[-1]) + as_text(exercise.steps[-2])
        for words, value in found.items():
            verdict = exercise.check([f"{value:.2f}"])
            assert not verdict.is_right and words in verdict.hint, (printed.asked, words)
        for value, hint in exercise.mistakes:
            assert exercise.check([exercise.written(value)]) == (False, hint)


@of_kind(Predict)
def test_only_the_true_prediction_is_right(stage, name):
    places = set()
    for exercise, printed, solve in sittings(stage, name):
        verdicts = {it.replace("−", "-"): exercise.check([it]) for it in exercise.options}
        assert [it for it in verdicts if verdicts[it].is_right] == [solve(printed)], printed.asked
        assert len(verdicts) >= 3 and all(it.is_right or it.hint for it in verdicts.values())
        places.add([*verdicts].index(solve(printed)))
    assert len(places) >= 3  # so that no place is always the one to pick


@of_kind(Goal)
def test_a_goal_is_open_can_be_reached_and_takes_any_solution(stage, name):
    dice, other_solutions = random.Random(0), 0
    for exercise, printed, reaches in sittings(stage, name):
        takes = exercise.takes
        if isinstance(takes, Between):
            options = [f"{it / 2:g}" for it in range(2 * takes.low, 2 * takes.high + 1)]
        else:
            options = [a + b for word in printed.lines[0] for a, b in pairwise(word)]
        tries = [exercise.solution, exercise.start, exercise.solution[::-1]]
        tries.append(dice.choices(options, k=len(exercise.boxes)))
        tries.append([*exercise.solution[:-1], dice.choice(options)])
        truths = [reaches(printed, [*map(takes.read, entered)]) for entered in tries]
        assert truths[:2] == [True, False]
        for entered, truth in zip(tries, truths, strict=True):
            verdict = exercise.check(entered)
            assert verdict.is_right == truth and (truth or verdict.hint), (printed.asked, entered)
            other_solutions += truth and entered != exercise.solution
    assert other_solutions


@pytest.mark.parametrize("stage", STAGES)
def test_the_sums_in_the_worked_steps_hold(stage):
    term = r"\(?-?\d[\d,]*(?:\.\d+)?\)?"
    sums = re.compile(rf"(?<=: )((?:{term} ?[-+×÷] ?)+{term}) ([=≈]) (-?\d[\d,]*(?:\.\d+)?)(%?)")
    steps = [step for seed in SEEDS for it in for_stage(stage, seed).values() for step in it.steps]
    found = sums.findall("\n".join(map(as_text, steps)).replace("−", "-"))
    assert len(found) >= len(SEEDS)
    for left, sign, right, percent in found:
        worked = eval(left.replace("×", "*").replace("÷", "/").replace(",", ""))
        said = float(right.replace(",", "")) / (100 if percent else 1)
        assert worked == approx(said, abs=1e-9 if sign == "=" else 0.011), (left, right)


def test_a_seed_gives_the_same_numbers_everywhere():
    """Worksheets that are already printed rely on it. Only a new name may have new numbers."""
    assert Dice("attention/share/7").vector(6, 0, 9) == [9, 2, 4, 6, 8, 1]
    drawn = [
        (stage, name, it.solved, [[*map(str, row)] for row in it.given[0].rows.values()])
        for seed in SEEDS[:20]
        for stage in STAGES
        for name, it in for_stage(stage, seed).items()
    ]
    assert hashlib.sha256(repr(drawn).encode()).hexdigest()[:16] == "41184317c758491c"


def test_drawing_leaves_the_shared_generators_alone():
    before = torch.get_rng_state(), random.getstate()
    for stage in STAGES:
        for_stage(stage, 123_456)
    assert torch.equal(torch.get_rng_state(), before[0]) and random.getstate() == before[1]


def test_rounding_by_hand_is_forgiven_and_no_more():
    for exercise, printed, _ in sittings("layer_norm", "level"):
        vector, (gamma, beta) = printed.lines
        by_hand = gamma * round(students.normed(vector)[printed.ordinal], 2) + beta
        assert exercise.check([f"{by_hand:.2f}"]).is_right
        assert exercise.check([str(exercise.answer + 0.04)]).hint.startswith("Close")
    for exercise, printed, _ in sittings("next_token", "heat"):
        powers = {
            w: round(math.exp(s / printed.numbers[0]), 2) for w, s in printed.by_column().items()
        }
        percent = round(100 * powers[printed.words[0]] / sum(powers.values()))
        for typed in (f"{percent}%", str(percent), f"0,{percent}", f"{percent}/100"):
            assert exercise.check([typed]).is_right
        assert not exercise.check([f"{percent + 2}%"]).is_right


def test_a_count_is_exact_however_its_thousands_are_marked():
    exercise = for_stage("block", 1)["weights"]
    assert exercise.answer == 14_400
    assert all(exercise.check([it]).is_right for it in ("14400", "14,400", "14.400", "14 400"))
    assert not any(exercise.check([it]).is_right for it in ("14401", "14400.03", "14.4", "14400%"))


@pytest.mark.parametrize(
    ("stage", "name", "entered", "said"),
    [
        ("attention", "aim", ["1", "2", "6", "0"], "3rd number: Keep to numbers from −5 to 5"),
        ("attention", "aim", ["1", "", "1", "0"], "2nd number: Type a number"),
        ("attention", "aim", ["1"], "list of 4"),
        ("attention", "share", "25%", "list of one"),
        ("attention", "change", ["Maybe"], "Choose one"),
        ("tokenizer", "glue", ["<b>", ""], "First piece: A piece is two to five letters"),
        ("nowhere", "", [], "these stages only"),
    ],
)
def test_what_cannot_be_checked_says_why(stage, name, entered, said):
    with pytest.raises(InputError, match=said):
        for_stage(stage, 1)[name].check(entered)


@pytest.mark.parametrize(
    ("stage", "name", "entered", "hint"),
    [
        ("tokenizer", "glue", ["in", "stop"], "“stop” is never made"),
        ("embeddings", "between", ["0", "0"], "points nowhere"),
        ("positions", "look_back", ["0", "0"], "only ties"),
        ("attention", "aim", ["0", "-0.2", "0.2", "0"], "leads, but not by enough"),
        ("feed_forward", "detector", ["-1", "-1", "9"], "lower the bias"),
        ("feed_forward", "detector", ["-1", "-1", "0"], "raise the bias"),
        ("layer_norm", "stand_out", ["-9", "-3"], "spread is too large"),
        ("block", "steer", ["0", "-1"], "it is added to"),
        ("next_token", "dial", ["0"], "too sure"),
        ("next_token", "dial", ["10"], "too unsure"),
    ],
)
def test_a_miss_at_a_goal_says_what_is_missing(stage, name, entered, hint):
    assert hint in for_stage(stage, 1)[name].check(entered).hint


def test_the_worksheet_asks_and_only_the_key_answers():
    sheet, key = worksheet([*STAGES], [3, 4]), answer_key([*STAGES], [3, 4])
    brief = as_text(answer_key([*STAGES], [3, 4], brief=True))
    assert not re.search(r"popover|\[\[|<script|src=|href=.http", sheet + key)
    copies = [[as_text(it) for it in text.split("<article")[1:]] for text in (sheet, key)]
    for seed, asks, answers in zip([3, 4], *copies, strict=True):
        for exercise in (it for stage in STAGES for it in for_stage(stage, seed).values()):
            assert as_text(exercise.asked) in asks and as_text(exercise.tables()) in asks
            assert exercise.solved in answers and exercise.solved in brief
            hints = [hint for _, hint in getattr(exercise, "mistakes", ())]
            for secret in [*map(as_text, exercise.steps), *hints]:
                assert secret in answers
                if len(secret) > 30:  # a prediction's last step is one of its options
                    assert secret not in asks and secret not in brief


def test_a_hosted_worksheet_links_each_copy_to_its_set():
    sheet = worksheet(["block"], [8, 9], 'https://school.example/"><b>/')
    links = re.findall('href="(https[^"]+)', sheet)
    assert [it.partition("/block?")[2] for it in links] == [
        f"tab=predict&amp;exercise=through&amp;set={seed}" for seed in (8, 9)
    ]
    assert '"><b>/' not in sheet and sheet.count('<img src="data:image/png') == 2


def test_the_teachers_page_tells_the_truth(capsys):
    page = (Path(__file__).parents[3] / "docs" / "teaching.md").read_text(encoding="utf-8")
    code = re.search("```python\n(.*?)```", page, re.DOTALL)[1]
    exec(code.replace("range(1, 31)", "[1]"), {})
    assert capsys.readouterr().out.startswith(re.search("# (You .*) …", code)[1])
