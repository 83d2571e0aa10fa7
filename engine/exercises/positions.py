"""Exercises on telling the model where each token stands."""

import math

import torch
from markupsafe import Markup

from ..figures.glossary import explained
from ..model.embedding import Embedding
from ..model.positions import rotate, rotation
from .dice import Dice, need
from .kinds import Between, Goal, Outcome, Predict, WorkOut, need_apart, typed
from .parts import dot, holding, leads, look, plain, recording, small, tensor
from .pictures import bars
from .writing import COLUMNS, ORDINALS, Grid, Vector, each_of, listed, number, products, term

TEXTS = ["the cat chased a mouse", "my old dog likes snow", "we saw two red kites"]
TURNING = (
    "Some models mark a place by turning the token's [[query]] and [[key]]. Here, each place is "
    "one quarter turn, which changes (a,\N{NO-BREAK SPACE}b) into (−b,\N{NO-BREAK SPACE}a). So "
    "place 0 is not turned, and place 2 is turned twice. A score is the [[dot product]] of a "
    "turned query and a turned key: multiply number by number, and add up."
)


def _turned(vector: Vector, place: int) -> list[float]:
    return plain(rotate(tensor([vector]), *rotation(tensor([place * math.pi / 2]), 2, 1)))[0]


def _score(query: Vector, query_at: int, key: Vector, key_at: int) -> float:
    return look(_turned(query, query_at), [_turned(key, key_at)], 0).dots[0]


def _turns(name: str, vector: Vector, place: int) -> Markup:
    way = " → ".join(listed(_turned(vector, at)) for at in range(place + 1))
    return explained("The {}, at place {}: {}.", name, place, way)


def _query_and_key(dice: Dice) -> tuple[list[int], list[int], list[Grid]]:
    """Their score differs for each of the four ways that one can be turned against the other."""
    query, key = dice.vector(2, -3, 4), dice.vector(2, -3, 4)
    straight, across = dot(query, key), query[0] * key[1] - query[1] * key[0]
    need_apart([straight, -straight, across, -across])
    grids = [
        Grid("The query, before turning", {"": query}, colour="query"),
        Grid("The key, before turning", {"": key}, colour="key"),
    ]
    return query, key, grids


def waves(dice: Dice) -> WorkOut:
    text, row = dice.one_of(TEXTS), dice.vector(4, -3, 3)
    place, column = dice.whole(1, 4), dice.whole(0, 3)
    word, probe = text.split()[place], recording()
    config = small(4, positions="sinusoidal", position_base=100.0)
    embedding = holding(Embedding, config, {"table": [row]})
    sums = plain(embedding(torch.zeros(1, 6).long(), tensor([*range(6)]), None, probe))[0]
    mark = plain(probe.plan.recorded["positions"])[0][place]
    wave, angle = (math.sin, math.cos)[column % 2], place / (1, 10)[column // 2]
    angles = [at / slower for slower in (10, 1) for at in (place, place + 1)]
    return WorkOut(
        title="Add the place",
        story=explained(
            "A mark for its place is added to each token's row. Places count from 0. In this "
            "model, the mark for place p is four numbers: sin(p), cos(p), sin(p ÷ 10) and "
            "cos(p ÷ 10)."
        ),
        given=[
            Grid("A row of the table", {word: row}, COLUMNS[:4]),
            Grid(
                "Angles, in radians",
                {name: [*map(it, angles)] for name, it in (("sin", math.sin), ("cos", math.cos))},
                typed(angles),
            ),
        ],
        asked=explained(
            "In “{}”, what is the {} number of “{}” once its mark is added?",
            text,
            ORDINALS[column],
            word,
        ),
        form="decimal",
        answer=sums[place][column],
        mistakes=[
            (sums[place + 1][column], "You counted places from 1. The first word is at place 0."),
            (
                row[column] + mark[column ^ 1],
                "You mixed up sin and cos. They take turns, starting with sin.",
            ),
            (
                row[column] + mark[column ^ 2],
                "You used the other wave. Only the last two numbers divide the place by 10.",
            ),
            (mark[column], "That is the mark alone. Add it to the token's own number."),
            (
                row[column] + wave(math.radians(angle)),
                "Your calculator is set to degrees. These angles are in radians.",
            ),
        ],
        nudge="Count the word's place from 0, find that one number of its mark, and add it to "
        "the same number of its row.",
        steps=[
            explained("Counting from 0, “{}” is at place {}.", word, place),
            explained(
                "The mark's {} number is {}({}) ≈ {}.",
                ORDINALS[column],
                wave.__name__,
                number(angle),
                number(mark[column]),
            ),
            explained(
                "Add it to the row's: {} + {} = <b>{}</b>.",
                number(row[column]),
                term(mark[column]),
                number(sums[place][column]),
            ),
        ],
    )


def turn(dice: Dice) -> WorkOut:
    query, key, grids = _query_and_key(dice)
    query_at, key_at = dice.one_of([(2, 1), (3, 2), (4, 1), (4, 3), (3, 0)])
    answer = _score(query, query_at, key, key_at)
    return WorkOut(
        title="Turn and compare",
        story=explained(TURNING),
        given=grids,
        asked=explained(
            "The query is at place {}, and the key at place {}. What is their score?",
            query_at,
            key_at,
        ),
        answer=answer,
        mistakes=[
            (dot(query, key), "That is their score before turning. Turn each one first."),
            (
                _score(query, -query_at, key, -key_at),
                "You turned the other way. The minus sign goes on the number that moves to the "
                "front.",
            ),
        ],
        nudge="Turn both, each as many times as its own place. Then multiply first by first and "
        "second by second, and add.",
        steps=[
            _turns("query", query, query_at),
            _turns("key", key, key_at),
            explained(
                "{} = <b>{}</b>.",
                products(_turned(query, query_at), _turned(key, key_at)),
                number(answer),
            ),
        ],
    )


def move(dice: Dice) -> Predict:
    query, key, grids = _query_and_key(dice)
    key_at = dice.whole(0, 1)
    query_at, count = key_at + dice.whole(1, 2), dice.whole(1, 2)
    in_front = dice.one_of([True, False])
    new_query_at, new_key_at = query_at + count, key_at + (count if in_front else 0)
    before = _score(query, query_at, key, key_at)
    after = _score(query, new_query_at, key, new_key_at)

    def option(score: float) -> str:
        return "It stays the same" if score == before else f"It becomes {number(score)}"

    others = sorted(_score(query, query_at + turns, key, key_at) for turns in (1, 2, 3))
    hint = (
        "Both tokens move, so both turn by the same amount. Does the angle between them change?"
        if in_front
        else "Only the later token moves, so only the query turns further."
    )
    return Predict(
        title="Insert words",
        story=explained(TURNING),
        given=grids,
        asked=explained(
            "With the query at place {} and the key at place {}, the score is {}. {} put {}. "
            "What happens to the score?",
            query_at,
            key_at,
            number(before),
            "One new token is" if count == 1 else "Two new tokens are",
            "at the very start of the text" if in_front else "between the two",
        ),
        options=dict.fromkeys(map(option, [before, *others]), hint),
        right=option(after),
        steps=[
            _turns("query", query, new_query_at),
            _turns("key", key, new_key_at),
            explained(
                "{} = {}. <b>{}.</b> A score depends on how far apart the two are, and not on "
                "where they stand.",
                products(_turned(query, new_query_at), _turned(key, new_key_at)),
                number(after),
                option(after),
            ),
        ],
    )


def look_back(dice: Dice) -> Goal:
    words, key = dice.one_of(TEXTS).split()[1:], dice.vector(2, -3, 3)
    need(all(key))
    wanted, last = dice.whole(0, 2), len(words) - 1
    keys = [_turned(key, place) for place in range(len(words))]
    solution = _turned(key, wanted - last)

    def scores_of(query: Vector) -> list[float]:
        return look(_turned(query, last), keys, last).dots

    def judge(query: list[float]) -> Outcome:
        scores = scores_of(query)
        top = [word for word, score in zip(words, scores, strict=True) if score == max(scores)]
        hint = f"Turn the key to place {wanted}. Which query looks like that after {last} turns?"
        if leads([dot(query, it) for it in keys], wanted):
            hint = f"That matches the turned key, but your query is turned too: {last} times."
        elif words[wanted] in top:
            hint = "It only ties. It has to score more than every other token."
        said = f"“{top[0]}” scores highest." if len(top) == 1 else "No one token scores highest."
        picture = bars("Scores", dict(zip(words, scores, strict=True)), [words[wanted]], "key")
        return Outcome(leads(scores, wanted), said, picture, hint)

    return Goal(
        title="Look back",
        story=explained(TURNING),
        given=[
            Grid("Places", {"": range(len(words))}, words),
            Grid("Every token's key, before turning", {"": key}, colour="key"),
        ],
        asked=explained(
            "Choose the query of “{}”, before turning, so that “{}” gets the highest score.",
            words[last],
            words[wanted],
        ),
        boxes=["1st number", "2nd number"],
        takes=Between(-5, 5),
        start=typed(key),
        solution=typed(solution),
        judge=judge,
        steps=[
            explained("Turned, the keys are {}.", each_of(words, map(listed, keys))),
            explained(
                "The turned query should point the same way as {}. So undo its {} turns, which "
                "gives <b>{}</b>.",
                listed(keys[wanted]),
                last,
                listed(solution),
            ),
            explained(
                "The scores are then {}. This query finds the token {} back, whatever the word.",
                each_of(words, map(number, scores_of(solution))),
                ("one place", "two places", "three places")[last - wanted - 1],
            ),
        ],
    )


EXERCISES = [waves, turn, move, look_back]
