"""Exercises on bringing a token's numbers to a standard size."""

import math
from typing import NamedTuple

from markupsafe import Markup

from ..figures.glossary import explained
from ..model.norm import Norm
from .dice import Dice, need
from .kinds import Between, Goal, Outcome, Predict, WorkOut, typed
from .parts import dot, holding, plain, recording, small, tensor
from .pictures import bars
from .writing import COLUMNS, ORDINALS, Grid, Vector, added, equals, listed, number, term

# Each adds up to 0, and has a whole spread.
PATTERNS = [
    (5, -3, -1, -1),
    (7, 1, -1, -7),
    (-3, -1, 0, 1, 3),
    (-6, -2, 0, 2, 6),
    (-7, -1, 1, 2, 5),
    (-5, -3, -1, 3, 6),
    (-9, -3, 0, 3, 9),
]
WORDS = ["cat", "rain", "bread", "river", "song"]
SPREADING = (
    "A [[norm]] takes a token's average off each of its numbers. Then it divides them by their "
    "[[spread]]: square each of these differences, average the squares, and take the square root."
)
LEARNED = " Last, it multiplies by a learned stretch, γ, and adds a learned shift, β."
STANDS_OUT = 1.5  # of four numbers, one can be at most √3 spreads from their average


class Steps(NamedTuple):
    mean: float
    centred: list[float]
    variance: float
    result: list[float]

    @property
    def spread(self) -> float:
        return math.sqrt(self.variance)


def _normed(vector: Vector, stretch: float = 1, shift: float = 0) -> Steps:
    learned = {"gamma": [stretch] * len(vector), "beta": [shift] * len(vector)}
    probe = recording(unfused=True)
    result = plain(holding(Norm, small(len(vector)), learned)(tensor(vector), probe))
    (mean,), centred, (variance,) = (
        plain(probe.plan.recorded[step]) for step in ("mean", "centred", "variance")
    )
    return Steps(mean, centred, variance, result)


def _token(dice: Dice) -> tuple[str, list[int], Grid]:
    sign, mean = dice.one_of([1, -1]), dice.one_of([-2, 1, 2, 3, 4, 5, 6])
    word = dice.one_of(WORDS)
    vector = [mean + sign * it for it in dice.shuffled(dice.one_of(PATTERNS))]
    return word, vector, Grid("The token", {word: vector}, COLUMNS[: len(vector)])


def _learned(dice: Dice) -> tuple[int, int, Grid]:
    stretch, shift = dice.whole(2, 3), dice.one_of([-2, -1, 1, 2])
    return stretch, shift, Grid("Learned", {"": [stretch, shift]}, ["Stretch, γ", "Shift, β"])


def _spread_lines(vector: Vector, found: Steps) -> list[Markup]:
    return [
        explained("The average: ({}) ÷ {} {}.", added(vector), len(vector), equals(found.mean)),
        explained("Taking it off leaves {}.", listed(found.centred)),
        explained(
            "The average of their squares: ({}) ÷ {} {}.",
            added([it**2 for it in found.centred]),
            len(vector),
            equals(found.variance),
        ),
    ]


def _one_fewer(found: Steps) -> float:
    return math.sqrt(dot(found.centred, found.centred) / (len(found.centred) - 1))


ONE_FEWER = (
    "You divided the squares by one less than their count, as in statistics. A norm doesn't."
)


def spread(dice: Dice) -> WorkOut:
    word, vector, grid = _token(dice)
    found = _normed(vector)
    return WorkOut(
        title="The spread",
        story=explained(SPREADING),
        given=[grid],
        asked=explained("What is the spread of the numbers of “{}”?", word),
        answer=found.spread,
        mistakes=[
            (found.variance, "That is the average of the squares. Now take its square root."),
            (_one_fewer(found), ONE_FEWER),
            (
                math.sqrt(dot(vector, vector) / len(vector)),
                "You squared the numbers as they came. Take their average off first.",
            ),
            (
                math.hypot(*found.centred),
                "You added the squares up. Average them before the square root.",
            ),
            (
                sum(map(abs, found.centred)) / len(vector),
                "You averaged the differences' sizes. Square them, average, then take the root.",
            ),
        ],
        nudge="There are four steps: take the average off each number, square each, average the "
        "squares, and take the square root.",
        steps=[
            *_spread_lines(vector, found),
            explained("√{} = <b>{}</b>.", number(found.variance), number(found.spread)),
        ],
    )


def level(dice: Dice) -> WorkOut:
    (word, vector, grid), (stretch, shift, learned) = _token(dice), _learned(dice)
    at, found = dice.whole(0, len(vector) - 1), _normed(vector, stretch, shift)
    centred, levelled = found.centred[at], found.centred[at] / found.spread
    return WorkOut(
        title="Level a number",
        story=explained(SPREADING + LEARNED),
        given=[grid, learned],
        asked=explained("What does the {} number of “{}” become?", ORDINALS[at], word),
        form="decimal",
        answer=found.result[at],
        mistakes=[
            (
                stretch * centred / found.variance + shift,
                "You left out the square root: divide by the spread itself.",
            ),
            (
                stretch * vector[at] / found.spread + shift,
                "You didn't take the average off before dividing.",
            ),
            (stretch * centred / _one_fewer(found) + shift, ONE_FEWER),
            (levelled, "That is right so far. Now multiply by γ, and add β."),
            (stretch * (levelled + shift), "You added β before multiplying by γ. It comes last."),
        ],
        nudge="Find the average and the spread of all the numbers. Then, for this one: take off "
        "the average, divide by the spread, multiply by γ, and add β.",
        steps=[
            *_spread_lines(vector, found),
            explained(
                "The spread is √{} = {}, and {} ÷ {} {}.",
                *typed([found.variance, found.spread, centred, found.spread]),
                equals(levelled),
            ),
            explained(
                "{} × {} + {} {} <b>{}</b>.",
                stretch,
                term(levelled),
                term(shift),
                equals(levelled)[0],
                number(found.result[at]),
            ),
        ],
    )


def change(dice: Dice) -> Predict:
    word, vector, grid = _token(dice)
    by, before = dice.one_of([2, 3, 5, 10]), _normed(vector)
    first = before.result[0]
    options = {
        "It stays the same": first,
        f"It goes up by {by}": first + by,
        f"It is multiplied by {by}": first * by,
        "Only its sign changes": -first,
    }
    need(len({round(it, 3) for it in options.values()}) == len(options))
    said, new_vector, stretch, shift, hint = dice.one_of(
        [
            (
                f"{by} is added to each of the token's numbers",
                [it + by for it in vector],
                1,
                0,
                "Their average goes up too. What is left once it is taken off?",
            ),
            (
                f"Each of the token's numbers is multiplied by {by}",
                [it * by for it in vector],
                1,
                0,
                "The differences from the average grow, and so does the spread that divides them.",
            ),
            (
                f"Each of the token's numbers is multiplied by −{by}",
                [-it * by for it in vector],
                1,
                0,
                "The spread grows with the differences, but a spread is never negative.",
            ),
            (
                f"The stretch γ is changed to {by}",
                vector,
                by,
                0,
                "γ comes after the dividing, and multiplies.",
            ),
            (
                f"The shift β is changed to {by}",
                vector,
                1,
                by,
                "β is added last, so nothing takes it off.",
            ),
        ]
    )
    after = _normed(new_vector, stretch, shift)
    right = min(options, key=lambda it: abs(options[it] - after.result[0]))
    return Predict(
        title="Change one thing",
        story=explained(SPREADING + LEARNED),
        given=[grid],
        asked=explained(
            "With γ = 1 and β = 0, the first number of “{}” comes out as {}. {}. What happens to "
            "that result?",
            word,
            number(first),
            said,
        ),
        options=dict.fromkeys(options, hint),
        right=right,
        steps=[
            *(
                explained(
                    "{}, the average is {} and the spread is {}: {} × ({} − {}) ÷ {} + {} {}.",
                    when,
                    number(found.mean),
                    number(found.spread),
                    times,
                    number(numbers[0]),
                    term(found.mean),
                    number(found.spread),
                    plus,
                    equals(found.result[0]),
                )
                for when, numbers, found, times, plus in [
                    ("Before", vector, before, 1, 0),
                    ("After", new_vector, after, stretch, shift),
                ]
            ),
            explained("<b>{}.</b>", right),
        ],
    )


def stand_out(dice: Dice) -> Goal:
    sign, start = dice.one_of([1, -1]), dice.vector(2, -6, 6)
    # It has to come out with the opposite sign, which only the others can bring about.
    first, second = -sign * dice.whole(1, 4), -sign * dice.whole(5, 8)
    solution, side = [second] * 2, "above" if sign > 0 else "below"
    need(sign * _normed([first, second, *start]).result[0] < 0.5)

    def judge(entered: list[float]) -> Outcome:
        found = _normed([first, second, *entered])
        outcome = round(sign * found.result[0], 3)  # as it is shown
        hint = (
            f"It is {side} the average, but the spread is too large. Bring the other three "
            "closer to each other."
            if outcome > 0
            else f"A norm only compares the numbers with each other. The first has to be {side} "
            "their average."
        )
        by_place = dict(zip(COLUMNS, found.result, strict=False))
        picture = bars(
            "After the norm", by_place, ["1st"], goal=(sign * STANDS_OUT, sign * 2), reach=2
        )
        said = f"The first number comes out as {number(found.result[0], 3)}."
        return Outcome(outcome >= STANDS_OUT, said, picture, hint)

    vector = [first, second, *solution]
    found = _normed(vector)
    return Goal(
        title="Make it stand out",
        story=explained(SPREADING),
        given=[Grid("A token's four numbers", {"": [first, second, "?", "?"]}, COLUMNS[:4])],
        asked=explained(
            "Choose the last two numbers, so that the first comes out of the norm as {} or {}.",
            number(sign * STANDS_OUT),
            "more" if sign > 0 else "less",
        ),
        boxes=["3rd number", "4th number"],
        takes=Between(-9, 9),
        start=typed(start),
        solution=typed(solution),
        judge=judge,
        steps=[
            explained(
                "A number stands out most when all of the others are alike. Try <b>{}</b>.",
                listed(solution),
            ),
            *_spread_lines(vector, found),
            explained(
                "{} ÷ √{} {}.",
                number(found.centred[0]),
                number(found.variance),
                equals(found.result[0]),
            ),
        ],
    )


EXERCISES = [spread, level, change, stand_out]
