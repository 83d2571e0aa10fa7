"""Exercises on the table of rows, and on how alike two rows are."""

import math

import torch

from ..analysis import arithmetic
from ..figures.glossary import explained
from ..model import Probe
from ..model.embedding import Embedding
from .dice import Dice, need
from .kinds import Between, Goal, Outcome, Predict, WorkOut, typed
from .parts import dot, holding, plain, small, tensor
from .pictures import arrows
from .writing import COLUMNS, ORDINALS, Grid, Vector, equals, listed, number, products, term

TEXTS = ["dogs chase cats", "birds eat seeds", "rain feeds rivers", "bees make honey"]
PAIRS = [("pizza", "pasta"), ("cat", "dog"), ("rain", "snow"), ("king", "chair"), ("tea", "bus")]
WHOLE_LENGTHS = [(1, 2, 2), (0, 3, 4), (2, 4, 4), (2, 3, 6)]
BLENDS = [
    ("kitten", "cat", "baby"),
    ("sleet", "rain", "snow"),
    ("brunch", "toast", "lunch"),
    ("pink", "red", "white"),
    ("spork", "spoon", "fork"),
]
OF_LENGTH_5 = [(x, y) for x in range(-5, 6) for y in range(-5, 6) if x * x + y * y == 25]
ALIKE, REACH = 0.75, 6


def _cosine(a: Vector, b: Vector) -> float:
    return plain(arithmetic.cosine(tensor(a), tensor(b)))


def _of_whole_length(dice: Dice) -> list[int]:
    return [size * dice.one_of([1, 1, -1]) for size in dice.shuffled(dice.one_of(WHOLE_LENGTHS))]


def lookup(dice: Dice) -> WorkOut:
    words, ids = dice.one_of(TEXTS).split(), dice.some_of(range(4), 3)
    table = [dice.vector(4, -9, 9) for _ in range(4)]
    place, column = dice.whole(0, 2), dice.whole(0, 3)
    row = table[ids[place]]
    config = small(4, vocab_size=4, scale_embeddings=True)
    embedding = holding(Embedding, config, {"table": table})
    vector = plain(embedding(torch.tensor([ids]), torch.arange(3), None, Probe()))[0][place]
    return WorkOut(
        title="Look it up",
        story=explained(
            "A token's [[id]] picks a row of the table. This model, like the "
            "[[first Transformer|2017 paper]], then multiplies the row by the square root of "
            "how many numbers it has. That is the token's [[vector]]."
        ),
        given=[
            Grid("The text's ids", {"": ids}, words),
            Grid("The table", {f"Row {at}": it for at, it in enumerate(table)}, COLUMNS[:4]),
        ],
        asked=explained(
            "What is the {} number of the vector for “{}”?", ORDINALS[column], words[place]
        ),
        answer=vector[column],
        mistakes=[
            (row[column], "That is the number in the table. Now multiply it by √4."),
            (4 * row[column], "You multiplied by 4. It is the square root of 4."),
            (
                2 * table[place][column],
                "You took the row for the word's place in the text. Its id picks the row.",
            ),
            (
                2 * table[column][ids[place]],
                "You read down a column. A token's numbers are one row.",
            ),
        ],
        nudge="Find the word's id, go to the row with that number, and multiply by √4.",
        steps=[
            explained(
                "“{0}” has id {1}, and row {1} is {2}.", words[place], ids[place], listed(row)
            ),
            explained("A row has 4 numbers, and √4 = 2. So the vector is {}.", listed(vector)),
            explained("Its {} number is <b>{}</b>.", ORDINALS[column], number(vector[column])),
        ],
    )


def alike(dice: Dice) -> WorkOut:
    names, a, b = dice.one_of(PAIRS), _of_whole_length(dice), _of_whole_length(dice)
    match, lengths = dot(a, b), [math.hypot(*a), math.hypot(*b)]
    both, answer = math.prod(lengths), _cosine(a, b)
    need(abs(answer) < 1)
    return WorkOut(
        title="How alike?",
        story=explained(
            "The [[cosine]] says how alike two rows are. Multiply them number by number and add "
            "up: that is their [[dot product]]. Then divide by the [[length]] of each. A row's "
            "length is the square root of the sum of its squares."
        ),
        given=[Grid("Two rows of the table", dict(zip(names, [a, b], strict=True)))],
        asked=explained("What is the cosine of “{}” and “{}”?", *names),
        form="decimal",
        answer=answer,
        mistakes=[
            (match, "That is the dot product. Now divide it by both lengths."),
            (match / sum(lengths), "You added the two lengths. Divide by one, then by the other."),
            (match / both**2, "You left out the square roots in the lengths."),
            (
                dot([*map(abs, a)], [*map(abs, b)]) / both,
                "You dropped the minus signs in the dot product.",
            ),
        ],
        nudge="Work out three numbers: the dot product, and the two lengths. A cosine always "
        "lies between −1 and 1.",
        steps=[
            explained("The dot product: {} = {}.", products(a, b), number(match)),
            *(
                explained("The length of “{}”: √({}) = {}.", name, products(it, it), number(size))
                for name, it, size in zip(names, [a, b], lengths, strict=True)
            ),
            explained(
                "{} ÷ ({} × {}) <b>{}</b>.", number(match), *map(number, lengths), equals(answer)
            ),
        ],
    )


def stretch(dice: Dice) -> Predict:
    names, a, b = dice.one_of(PAIRS), dice.vector(2, -3, 4), dice.vector(2, -3, 4)
    factor, is_both = dice.one_of([2, 3, 10, -2, -3]), dice.one_of([True, False, False])
    measure = dice.one_of(["cosine", "cosine", "dot product"])
    need(dot(a, b) and all(a) and all(b) and a != b)
    new_a, new_b = [factor * it for it in a], [factor * it if is_both else it for it in b]
    before, after = (
        _cosine(*rows) if measure == "cosine" else plain(tensor(rows[0]) @ tensor(rows[1]))
        for rows in ((a, b), (new_a, new_b))
    )
    hint = (
        "The cosine divides by both lengths, and a length grows with its row but is never negative."
        if measure == "cosine"
        else "Nothing is divided here. Each product takes one number from each row."
    )
    ratios = {1: "It stays the same", -1: "Only its sign changes"}
    ratios |= {times: f"It is multiplied by {number(times)}" for times in (factor, factor**2)}
    right = ratios[round(after / before)]
    return Predict(
        title="Stretch a row",
        story=explained(
            "There are two ways to compare rows. The [[dot product]] multiplies them number by "
            "number, and adds up. The [[cosine]] also divides by the [[length]] of each."
        ),
        given=[Grid("Two rows of the table", dict(zip(names, [a, b], strict=True)))],
        asked=explained(
            "Every number of {} is multiplied by {}. What happens to the {} of the two?",
            "both rows" if is_both else f"“{names[0]}”",
            number(factor),
            measure,
        ),
        options=dict.fromkeys(ratios.values(), hint),
        right=right,
        steps=[
            explained("Before, the dot product is {} = {}.", products(a, b), number(dot(a, b))),
            explained("After, it is {} = {}.", products(new_a, new_b), number(dot(new_a, new_b))),
            explained(
                "{} {} times as long, so the cosine goes from {} to {}. <b>{}.</b>",
                "Each row is" if is_both else "One row is",
                abs(factor),
                number(before),
                number(after),
                right,
            )
            if measure == "cosine"
            else explained("<b>{}.</b>", right),
        ],
    )


def between(dice: Dice) -> Goal:
    new, *names = dice.one_of(BLENDS)
    a, b, start = dice.some_of(OF_LENGTH_5, 3)
    need(0 < dot(a, b) < 20 and dot(start, a) + dot(start, b) < 0)
    rows = dict(zip(names, [a, b], strict=True))
    total = [x + y for x, y in zip(a, b, strict=True)]
    solution = [it / math.gcd(*total) for it in total]
    need(max(map(abs, solution)) <= REACH)

    def judge(row: list[float]) -> Outcome:
        cosines = {name: round(_cosine(row, it), 3) for name, it in rows.items()}  # as shown
        worst = min(cosines, key=cosines.__getitem__)
        hint = f"Turn the arrow towards “{worst}”. Making it longer or shorter changes no cosine."
        if not any(row):
            hint = "A row of zeros points nowhere, so it is like nothing."
        said = " and ".join(f"{number(it, 3)} with “{name}”" for name, it in cosines.items())
        picture = arrows({**rows, new: row}, REACH, new)
        return Outcome(cosines[worst] >= ALIKE, f"The cosine is {said}.", picture, hint)

    return Goal(
        title="Place a new word",
        story=explained(
            "A row of two numbers can be drawn as an arrow: so far across, and so far up. The "
            "[[cosine]] of two rows is 1 if their arrows point the same way, and 0 if they are "
            "at right angles. Within about 40° of each other, it is above 0.75."
        ),
        given=[Grid("Two rows of the table", rows, ["Across", "Up"])],
        asked=explained(
            "Give “{}” a row whose cosine is at least {} with both “{}” and “{}”.",
            new,
            ALIKE,
            *names,
        ),
        boxes=["Across", "Up"],
        takes=Between(-REACH, REACH),
        start=typed(start),
        solution=typed(solution),
        judge=judge,
        sketch=arrows(rows, REACH),
        steps=[
            explained(
                "The two rows are equally long, so their sum points halfway between them: "
                "{} + {} = {}.",
                *map(listed, [a, b, total]),
            ),
            explained("Only the direction counts, so <b>{}</b> will do.", listed(solution)),
            explained(
                "Its cosine with either is {} ÷ (5 × √{}) {}.",
                term(dot(solution, a)),
                number(dot(solution, solution)),
                equals(_cosine(solution, a)),
            ),
        ],
    )


EXERCISES = [lookup, alike, stretch, between]
