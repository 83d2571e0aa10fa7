"""Exercises on turning scores into chances."""

import math
from itertools import accumulate

from ..figures.glossary import explained
from ..run.sampling import Sampling, distribution
from .dice import Dice, need
from .kinds import Between, Goal, Outcome, Predict, WorkOut, typed, up_or_down
from .parts import dot, logits, plain, tensor
from .pictures import bars
from .writing import (
    COLUMNS,
    POWERS,
    POWERS_OF_E,
    Grid,
    Vector,
    dot_lines,
    each_of,
    number,
    share,
    softmax_lines,
)

WORDS = [
    ("rain", "snow", "sun", "wind", "fog"),
    ("tea", "milk", "soup", "juice", "cocoa"),
    ("book", "poem", "story", "letter", "note"),
    ("cat", "dog", "fox", "bird", "mouse"),
]
SOFTMAX = (
    "[[Softmax]] turns scores into chances: e to the power of each score, divided by the total "
    "of those."
)
HEATING = " Before that, every score is divided by the [[temperature]]."
NOT_DIVIDED = "That is e to the power of its score. Now divide by the total."
NO_POWERS = "You shared out the scores themselves. Take e to the power of each first."


def _chances(scores: Vector, temperature: float = 1, top_p: float = 1) -> Vector:
    return plain(distribution(tensor(scores), Sampling(temperature, top_p=top_p)))


def _scored(dice: Dice, temperature: float = 1) -> tuple[list[str], list[float], Grid]:
    """Scores that this temperature turns into different powers from the table."""
    words = dice.some_of(dice.one_of(WORDS), 3)
    scores = [temperature * power for power in dice.some_of(range(-1, 4), 3)]
    return words, scores, Grid("Scores", {"": scores}, words)


def chance(dice: Dice) -> WorkOut:
    words, final = dice.some_of(dice.one_of(WORDS), 3), dice.shuffled([dice.whole(1, 2), -1])
    rows, at = {word: dice.vector(2, -1, 3) for word in words}, dice.whole(0, 2)
    need(len({dot(final, row) for row in rows.values()} & {*POWERS}) == 3)
    scores = logits(final, rows.values())
    answer, unsigned = _chances(scores)[at], [*map(abs, final)]
    need(sum(scores) and answer > 0.1)
    return WorkOut(
        title="From vector to chance",
        story=explained(
            "Each word's score is the [[dot product]] of the last token's final numbers with "
            "that word's row: multiply number by number, and add up. " + SOFTMAX
        ),
        given=[
            Grid("The final numbers", {"": final}, COLUMNS[:2]),
            Grid("Rows", rows, COLUMNS[:2]),
            POWERS_OF_E,
        ],
        asked=explained("The model knows only these words. What chance has “{}”?", words[at]),
        form="share",
        answer=answer,
        mistakes=[
            (scores[at] / sum(scores), NO_POWERS),
            (math.exp(scores[at]), NOT_DIVIDED),
            (scores[at], "That is its score. Now turn all of the scores into chances."),
            (
                answer / (1 - answer),
                "You divided by the other words' total. Its own power is part of the total, too.",
            ),
            (
                _chances([dot(unsigned, row) for row in rows.values()])[at],
                "You dropped the minus sign in the final numbers.",
            ),
        ],
        nudge="Work out all three scores. Look up e to the power of each, add those, and see "
        "what part of the total this word has.",
        steps=[*dot_lines(final, rows, scores), *softmax_lines(scores, words[at], at, answer)],
    )


def heat(dice: Dice) -> WorkOut:
    temperature, at = dice.one_of([0.5, 2, 3]), dice.whole(0, 2)
    words, scores, grid = _scored(dice, temperature)
    answer, divided = _chances(scores, temperature)[at], [it / temperature for it in scores]
    need(sum(scores) and answer > 0.1)
    return WorkOut(
        title="Turn the dial",
        story=explained(SOFTMAX + HEATING),
        given=[grid, POWERS_OF_E],
        asked=explained(
            "At a temperature of {}, what chance has “{}”?", number(temperature), words[at]
        ),
        form="share",
        answer=answer,
        mistakes=[
            (_chances(scores)[at], "You left out the temperature. Divide every score by it first."),
            (
                _chances(scores, 1 / temperature)[at],
                "You multiplied by the temperature. Divide by it.",
            ),
            (
                _chances(scores)[at] / temperature,
                "You divided the chance by the temperature. It divides the scores.",
            ),
            (scores[at] / sum(scores), NO_POWERS),
            (math.exp(divided[at]), NOT_DIVIDED),
        ],
        nudge="Divide all three scores by the temperature. Look up e to the power of each, add "
        "those, and see what part of the total this word has.",
        steps=[
            explained(
                "Divided by {}, the scores are {}.",
                number(temperature),
                each_of(words, typed(divided)),
            ),
            *softmax_lines(divided, words[at], at, answer),
        ],
    )


def top_p(dice: Dice) -> WorkOut:
    words = dice.shuffled(dice.one_of(WORDS))[:4]
    percents = sorted(dice.some_of(range(5, 60, 5), 3))
    percents = sorted([*percents, 100 - sum(percents)], reverse=True)
    need(percents[-1] > 0 and len(set(percents)) == 4)
    limit, at = dice.one_of([50, 60, 70, 80, 90]), dice.whole(0, 1)
    totals = [*accumulate(percents)]
    need(totals[at] < limit < totals[2] and limit not in totals)
    after = _chances([math.log(it) for it in percents], top_p=limit / 100)
    kept = sum(it > 0 for it in after)
    return WorkOut(
        title="Cut off the tail",
        story=explained(
            "Top-p keeps the likeliest [[tokens]], one after another, until their chances add "
            "up to p or more. The rest are dropped. Those that are kept are scaled up alike, so "
            "that they make 100% again."
        ),
        given=[Grid("Chances", {"": [f"{it}%" for it in percents]}, words)],
        asked=explained("With p = {}%, what chance has “{}”?", limit, words[at]),
        form="share",
        answer=after[at],
        mistakes=[
            (percents[at] / 100, "That is its chance before the cut. Scale it up."),
            (
                percents[at] / totals[kept - 2],
                "You stopped short of p. The token that takes the total past p is kept.",
            ),
            (percents[at] / limit, "You divided by p. Divide by the total of what is kept."),
        ],
        nudge="Add the chances from the largest down, until you reach p. Divide this word's "
        "chance by that total.",
        steps=[
            explained(
                "The running total goes {}, which is the first to reach {}%.",
                ", ".join(f"{it}%" for it in totals[:kept]),
                limit,
            ),
            explained("So {} tokens are kept, and the rest dropped.", kept),
            explained(
                "“{}” has {} ÷ {} ≈ <b>{}</b>.",
                words[at],
                percents[at],
                totals[kept - 1],
                share(after[at]),
            ),
        ],
    )


def change(dice: Dice) -> Predict:
    words, scores, grid = _scored(dice)
    at, by = scores.index(dice.one_of([max, min])(scores)), dice.whole(2, 5)
    rival, step = scores.index(sorted(scores)[1]), dice.one_of([-1, 1])
    moved = [it + step if other == rival else it for other, it in enumerate(scores)]
    gaps = "Is this word the favourite, or the last?"
    said, new_scores, temperature, hint = dice.one_of(
        [
            (
                f"{by} is added to every score",
                [it + by for it in scores],
                1.0,
                "Every power of e grows by the same factor, and so does their total.",
            ),
            (f"The temperature is raised to {by}", scores, by, f"The gaps shrink. {gaps}"),
            ("The temperature is lowered to 0.5", scores, 0.5, f"The gaps double. {gaps}"),
            (
                f"The score of “{words[rival]}” is changed to {number(moved[rival])}",
                moved,
                1,
                f"The chances add up to 100%, so what “{words[rival]}” gains, the others lose.",
            ),
        ]
    )
    before, after = _chances(scores)[at], _chances(new_scores, temperature)[at]
    choice = up_or_down(before, after, hint)
    return Predict(
        title="Change one thing",
        story=explained(SOFTMAX + HEATING + " It starts at 1."),
        given=[grid],
        asked=explained("{}. What happens to the chance of “{}”?", said, words[at]),
        **choice,
        steps=[
            explained("Before, “{}” has a chance of {}.", words[at], share(before)),
            explained(
                "After, the softmax gets {}, which gives it {}.",
                each_of(words, typed(it / temperature for it in new_scores)),
                share(after),
            ),
            explained("<b>{}.</b> Only the gaps between the scores count.", choice["right"]),
        ],
    )


def dial(dice: Dice) -> Goal:
    solution = dice.one_of([0.5, 2, 3, 4])
    words, scores, grid = _scored(dice, solution)
    at = scores.index(max(scores))
    reached = _chances(scores, solution)[at]
    lowest = 5 * round(20 * reached - 1)
    low, high = lowest / 100, (lowest + 10) / 100
    need(high < 1)

    def judge(entered: list[float]) -> Outcome:
        chances = [round(it, 3) for it in _chances(scores, entered[0])]  # as they are shown
        hint = (
            "The favourite is too sure. A higher temperature shrinks the gaps between scores."
            if chances[at] > high
            else "The favourite is too unsure. A lower temperature widens the gaps between scores."
        )
        by_word = dict(zip(words, chances, strict=True))
        picture = bars("Chances", by_word, [words[at]], goal=(low, high), reach=None)
        said = f"“{words[at]}” has a chance of {share(chances[at])}."
        return Outcome(low <= chances[at] <= high, said, picture, hint)

    divided = [it / solution for it in scores]
    return Goal(
        title="Find the temperature",
        story=explained(SOFTMAX + HEATING),
        given=[grid, POWERS_OF_E],
        asked=explained(
            "Choose a temperature at which “{}” has a chance between {} and {}.",
            words[at],
            share(low),
            share(high),
        ),
        boxes=["Your temperature"],
        takes=Between(0, 10, step=0.5),
        start=["1"],
        solution=typed([solution]),
        judge=judge,
        steps=[
            explained(
                "At 1 its chance is {}, so the temperature has to go {}. Try <b>{}</b>.",
                share(_chances(scores)[at]),
                "up" if solution > 1 else "down",
                number(solution),
            ),
            explained("The scores become {}.", each_of(words, typed(divided))),
            *softmax_lines(divided, words[at], at, reached),
        ],
    )


EXERCISES = [chance, heat, top_p, change, dial]
