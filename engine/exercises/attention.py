"""Exercises on queries, keys, shares and values."""

import math
from collections.abc import Mapping

import torch

from ..figures.glossary import explained
from ..model import Context
from ..model.attention import attend
from . import writing
from .dice import Dice, need
from .kinds import Between, Goal, Outcome, Predict, WorkOut, typed, up_or_down
from .parts import dot, leads, look, plain, recording, tensor
from .pictures import bars
from .writing import (
    COLUMNS,
    ORDINALS,
    POWERS_OF_E,
    Grid,
    Vector,
    dot_lines,
    each_of,
    listed,
    number,
    products,
    softmax_lines,
)

WIDTH = 4  # so that its square root is whole
ASKING = 2  # the place of the token that looks, which has one more after it
TEXTS = ["Tom says he won", "Ana knows she lost", "dogs think they rule", "Mia hopes she wins"]
ANIMALS, VERBS = ["cat", "dog", "fox", "owl"], ["knew", "said", "hoped", "felt"]
SCORING = (
    "A token compares its [[query]] with each [[key]]: multiply number by number and add up, "
    "then divide by the square root of how many numbers a key has. That is the score."
)
SHARING = (
    " A [[causal mask]] hides later tokens. The rest share 100% by [[softmax]]: e to the power "
    "of each score, divided by the total of those."
)


def _grids(word: str, query: Vector, keys: Mapping[str, Vector]) -> list[Grid]:
    return [Grid("Query", {word: query}, colour="query"), Grid("Keys", keys, colour="key")]


def _key_for(dice: Dice, query: Vector) -> list[int]:
    """One whose score is a power in the table."""
    while dot(query, key := dice.vector(WIDTH, -1, 2)) not in (-2, 0, 2, 4, 6):
        pass
    return key


def _sentence(dice: Dice) -> tuple[list[str], list[int], dict[str, Vector]]:
    words, query = dice.one_of(TEXTS).split(), dice.shuffled([0, 1, 2, dice.one_of([-1, 1, 2])])
    return words, query, {word: _key_for(dice, query) for word in words}


def score(dice: Dice) -> WorkOut:
    query, key, animal = dice.vector(WIDTH, -2, 4), dice.vector(WIDTH, -2, 4), dice.one_of(ANIMALS)
    need(dot(query, key) % 2 == 0)
    (match,), (answer,), _ = look(query, [key], 0)
    return WorkOut(
        title="One score",
        story=explained(SCORING),
        given=[Grid("Query", {"it": query}, (), "query"), Grid("Key", {animal: key}, (), "key")],
        asked=explained("What score does “it” give “{}”?", animal),
        answer=answer,
        mistakes=[
            (match, "You forgot to divide by √d_k, the square root of how many numbers a key has."),
            (match / WIDTH, "You divided by 4. It is the square root of 4."),
            (
                dot([*map(abs, query)], [*map(abs, key)]) / 2,
                "You dropped a minus sign. Negative times positive is negative.",
            ),
            ((sum(query) + sum(key)) / 2, "You added the two lists. Multiply each pair first."),
        ],
        nudge="Multiply first by first, second by second, and so on. Add the four, and divide "
        "by √4.",
        steps=[
            explained("The [[dot product]]: {} = {}.", products(query, key), number(match)),
            explained(
                "A key has 4 numbers, and √4 = 2. So {} ÷ 2 = <b>{}</b>.",
                number(match),
                number(answer),
            ),
        ],
    )


def share(dice: Dice) -> WorkOut:
    words, query, keys = _sentence(dice)
    seen, at = ASKING + 1, dice.whole(0, 1)
    found = look(query, keys.values(), ASKING)
    scores, answer = found.scores[:seen], found.shares[at]
    need(sum(scores) and answer > 0.1)

    def share_with(query: Vector, last: int, *off: str) -> float:
        return look(query, keys.values(), last, *off).shares[at]

    return WorkOut(
        title="One share",
        story=explained(SCORING + SHARING),
        given=[*_grids(words[ASKING], query, keys), POWERS_OF_E],
        asked=explained(
            "In “{}”, what share of its [[attention]] does “{}” give “{}”?",
            " ".join(words),
            words[ASKING],
            words[at],
        ),
        form="share",
        answer=answer,
        mistakes=[
            (
                share_with(query, ASKING, "score_scale"),
                "You forgot to divide by √d_k, the square root of how many numbers a key has.",
            ),
            (
                share_with(query, ASKING, "mask"),
                f"You ignored the mask. “{words[-1]}” comes later, so it gets nothing.",
            ),
            (
                share_with(query, ASKING - 1),
                f"You left “{words[ASKING]}” out. A token also looks at itself.",
            ),
            (
                share_with([it / 2 for it in query], ASKING),
                "You divided by 4. It is the square root of 4.",
            ),
            (
                scores[at] / sum(scores),
                "You shared out the scores themselves. Take e to the power of each first.",
            ),
            (math.exp(scores[at]), "That is e to the power of its score. Now divide by the total."),
        ],
        nudge=f"Work out a score for each token up to “{words[ASKING]}” itself. Look up e to the "
        "power of each, add those, and see what part of the total this word has.",
        steps=[
            *dot_lines(query, {word: keys[word] for word in words[:seen]}, found.dots[:seen]),
            explained(
                "“{}” is hidden. Dividing by √4 = 2 gives the scores {}.",
                words[-1],
                ", ".join(typed(scores)),
            ),
            *softmax_lines(scores, words[at], at, answer),
        ],
    )


def mix(dice: Dice) -> WorkOut:
    words = dice.one_of(TEXTS).split()[: ASKING + 1]
    tenths, column = dice.vector(2, 1, 7), dice.whole(0, 1)
    need(sum(tenths) < 10)
    shares = [it / 10 for it in (*tenths, 10 - sum(tenths))]
    need(leads(shares, shares.index(max(shares))))
    values = [dice.vector(2, -4, 9) for _ in words]
    # Against a query of 1, these keys get exactly those shares.
    q, k, v = tensor([[[[1]]]]), tensor(shares).log().view(1, 1, -1, 1), tensor([[values]])
    everything = Context(torch.ones(1, 1, 1, len(words), dtype=torch.bool))
    answer = plain(attend(q, k, v, everything, recording(unfused=True)))[0][0][0][column]
    mixed = [value[column] for value in values]
    return WorkOut(
        title="Mix the values",
        story=explained(
            "Each token hands over its [[value]]. A [[head]] multiplies each value by that "
            "token's share of the attention, and adds them up, number by number."
        ),
        given=[
            Grid(f"The attention of “{words[ASKING]}”", {"": [*map(writing.share, shares)]}, words),
            Grid("Values", dict(zip(words, values, strict=True)), COLUMNS[:2], "value"),
        ],
        asked=explained(
            "What is the {} number of what “{}” takes in?", ORDINALS[column], words[ASKING]
        ),
        form="decimal",
        answer=answer,
        mistakes=[
            (
                sum(mixed) / len(mixed),
                "That is the plain average. A token with a larger share counts for more.",
            ),
            (
                mixed[shares.index(max(shares))],
                "You took only the token with the largest share. All of them hand something over.",
            ),
            (sum(mixed), "You added the values as they are. Multiply each by its share first."),
            (answer / 3, "The shares add up to 1 already, so there is nothing to divide by."),
        ],
        nudge="Take that one number from each value. Multiply it by the token's share, with 30% "
        "as 0.3, and add the three.",
        steps=[
            explained(
                "The values' {} numbers are {}.", ORDINALS[column], each_of(words, typed(mixed))
            ),
            explained("Share × value: {} = <b>{}</b>.", products(shares, mixed), number(answer)),
        ],
    )


def change(dice: Dice) -> Predict:
    words, query, keys = _sentence(dice)
    name, rival, asking, later = words
    before = look(query, keys.values(), ASKING)
    scores = before.scores[: ASKING + 1]
    need(leads(scores, 0) or leads([-it for it in scores], 0))  # so it can be reasoned out
    new_key = _key_for(dice, query)
    need(dot(query, new_key) not in (before.dots[1], before.dots[-1]))
    changes: list[tuple[str, Vector, Mapping[str, Vector], list[str], str]] = [
        (
            "The mask is switched off",
            query,
            keys,
            ["mask"],
            "One more token now takes part of the same 100%.",
        ),
        (
            "The dividing by the square root is left out",
            query,
            keys,
            ["score_scale"],
            "Every gap between scores doubles. Is this word the favourite, or the last?",
        ),
        (
            "Every number of the query is set to 0",
            [0] * WIDTH,
            keys,
            [],
            "All of the scores become equal. Was this word the favourite, or the last?",
        ),
        (
            f"The key of “{rival}” is changed to {listed(new_key)}",
            query,
            keys | {rival: new_key},
            [],
            f"The shares add up to 100%, so what “{rival}” gains, the others lose.",
        ),
        (
            f"The key of “{later}” is changed to {listed(new_key)}",
            query,
            keys | {later: new_key},
            [],
            f"You ignored the mask. Can “{asking}” see “{later}”?",
        ),
        (
            f"The value that “{name}” hands over is doubled",
            query,
            keys,
            [],
            "A value is what gets handed over. Which two lists decide the shares?",
        ),
    ]
    said, new_query, new_keys, off, hint = dice.one_of(changes)
    after = look(new_query, new_keys.values(), ASKING, *off)
    choice = up_or_down(before.shares[0], after.shares[0], hint)
    return Predict(
        title="Change one thing",
        story=explained(SCORING + SHARING),
        given=_grids(asking, query, keys),
        asked=explained(
            "In “{}”, “{}” gives “{}” a share of its attention. {}. What happens to that share?",
            " ".join(words),
            asking,
            name,
            said,
        ),
        **choice,
        steps=[
            *(
                explained(
                    "{}, the scores that count are {}. So “{}” gets {}.",
                    when,
                    each_of(words[:seen], typed(found.scores[:seen])),
                    name,
                    writing.share(found.shares[0]),
                )
                for when, found, seen in [
                    ("Before", before, ASKING + 1),
                    ("After", after, len(words) if "mask" in off else ASKING + 1),
                ]
            ),
            explained("<b>{}.</b>", choice["right"]),
        ],
    )


def aim(dice: Dice) -> Goal:
    words = ["the", animal := dice.one_of(ANIMALS), dice.one_of(VERBS), "it"]
    keys = {word: dice.vector(WIDTH, -1, 2) for word in words}
    start = dice.vector(WIDTH, 0, 1)
    solution = dice.shuffled([0, 0, dice.one_of([2, 3]), dice.one_of([-2, 2])])
    need(leads([dot(solution, key) for key in keys.values()], 1, by=4))
    need(any(leads([dot(start, key) for key in keys.values()], at) for at in (0, 2, 3)))

    def judge(query: list[float]) -> Outcome:
        _, scores, shares = look(query, keys.values(), 3)
        rival = max((0, 2, 3), key=scores.__getitem__)
        hint = (
            f"“{animal}” leads, but not by enough. A larger query widens every gap."
            if leads(scores, 1)
            else f"“{words[rival]}” scores at least as much. Put a large number where the key of "
            f"“{animal}” is above that of “{words[rival]}”, and a negative one where it is below."
        )
        by_word = dict(zip(words, shares, strict=True))
        picture = bars("The attention of “it”", by_word, [animal], "attention", (0.5, 1), None)
        said = f"“{animal}” gets {writing.share(shares[1])} of the attention."
        return Outcome(shares[1] > 0.5, said, picture, hint)

    found = look(solution, keys.values(), 3)
    return Goal(
        title=f"Make “it” look at “{animal}”",
        story=explained(
            SCORING + " A higher score gets a larger share of the [[attention]]: a lead of 2 over "
            "each of the others is sure to get more than half."
        ),
        given=[Grid("Keys", keys, COLUMNS[:WIDTH], "key")],
        asked=explained(
            "Choose the query of “it”, so that “{}” gets more than half of its attention.", animal
        ),
        boxes=[f"{column} number" for column in COLUMNS[:WIDTH]],
        takes=Between(-5, 5),
        start=typed(start),
        solution=typed(solution),
        judge=judge,
        steps=[
            explained(
                "Ask for what the key of “{}” has more of than the others, and against what it "
                "has less of. Try <b>{}</b>.",
                animal,
                listed(solution),
            ),
            explained("The dot products are {}.", each_of(words, typed(found.dots))),
            explained(
                "Divided by √4, the scores are {}. So “{}” gets {}.",
                ", ".join(typed(found.scores)),
                animal,
                writing.share(found.shares[1]),
            ),
        ],
    )


EXERCISES = [score, share, mix, change, aim]
