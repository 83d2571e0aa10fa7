"""Exercises on neurons."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from ..figures.glossary import explained
from ..model.feed_forward import FeedForward
from .dice import Dice, need
from .kinds import Between, Goal, Outcome, Predict, WorkOut, need_apart, typed, up_or_down
from .parts import dot, holding, plain, recording, small, tensor
from .pictures import bars
from .writing import COLUMNS, Grid, Vector, each_of, listed, number, products, share, term

NAMES = "ABCDE"
WORDS = ["cat", "rain", "bread", "river", "song"]
GROUPS = [
    (("cat", "dog"), ("bus", "cup")),
    (("red", "blue"), ("run", "hat")),
    (("Rome", "Lima"), ("soup", "shoe")),
    (("two", "nine"), ("tree", "milk")),
]
FIRING = (
    "A [[neuron]] multiplies a token's numbers by its own weights, adds them up, and adds its "
    "[[bias]]. It fires if that total is above 0."
)
ADDING = (
    " The [[activation]] ReLU turns a negative total into 0. What is left is multiplied by the "
    "neuron's weight out, and the result is the sum of those."
)


class Neuron(NamedTuple):
    weights: Vector
    bias: float
    out: float = 0

    def total(self, vector: Vector) -> float:
        return dot(self.weights, vector) + self.bias


class Pass(NamedTuple):
    totals: list[float]
    activated: list[float]
    result: float  # the first of the network's numbers


def _run(neurons: Sequence[Neuron], tokens: Sequence[Vector], *off: str) -> list[Pass]:
    weights = {
        "expand.weight": [it.weights for it in neurons],
        "expand.bias": [it.bias for it in neurons],
        "compress.weight": [[it.out for it in neurons], [0] * len(neurons)],
    }
    probe = recording(*off)
    results = holding(FeedForward, small(2, d_ff=len(neurons)), weights)(tensor(tokens), probe)
    steps = probe.plan.recorded["expanded"], probe.plan.recorded["activated"], results[:, 0]
    return [Pass(*each) for each in zip(*map(plain, steps), strict=True)]


def _network(dice: Dice, count: int) -> tuple[str, list[int], list[Neuron]]:
    """A word, its vector, and neurons of which some clearly fire and some clearly don't."""
    vector = [dice.one_of([-2, -1, 1, 2, 3]) for _ in range(2)]
    neurons = [
        Neuron(dice.vector(2, -2, 3), dice.whole(-4, 3), dice.one_of([-2, -1, 1, 2, 3]))
        for _ in range(count)
    ]
    totals = [it.total(vector) for it in neurons]
    need(all(totals) and min(totals) < 0 < max(totals))
    return dice.one_of(WORDS), vector, neurons


def _grids(word: str, vector: Vector, neurons: Sequence[Neuron], columns: int) -> list[Grid]:
    rows = {NAMES[at]: [*it.weights, it.bias, it.out][:columns] for at, it in enumerate(neurons)}
    headings = ["1st weight", "2nd weight", "Bias", "Weight out"][:columns]
    return [Grid("The token", {word: vector}, COLUMNS[:2]), Grid("Neurons", rows, headings)]


def _total_lines(neurons: Sequence[Neuron], vector: Vector, totals: Vector) -> list[Markup]:
    return [
        explained(
            "Neuron {}: {} + {} = {}.",
            name,
            products(vector, it.weights),
            term(it.bias),
            number(total),
        )
        for name, it, total in zip(NAMES, neurons, totals, strict=False)
    ]


def firing(dice: Dice) -> WorkOut:
    word, vector, neurons = _network(dice, 5)
    (found,) = _run(neurons, [vector])
    fired = [NAMES[at] for at, it in enumerate(found.activated) if it]
    answer = len(fired) / len(neurons)
    return WorkOut(
        title="Which ones fire?",
        story=explained(FIRING),
        given=_grids(word, vector, neurons, 3),
        asked=explained("What share of these neurons fires for “{}”?", word),
        form="share",
        answer=answer,
        mistakes=[
            (
                sum(dot(it.weights, vector) > 0 for it in neurons) / len(neurons),
                "You left out the biases. Add each before you compare with 0.",
            ),
            (1 - answer, "That is the share that stays quiet. A neuron fires above 0."),
            (len(fired), "That is how many fire. What share of the five is it?"),
        ],
        nudge="Work out all five totals, minding the minus signs. Count those above 0, and "
        "divide by 5.",
        steps=[
            *_total_lines(neurons, vector, found.totals),
            explained(
                "Above 0: {}. That is {} of 5, or <b>{}</b>.",
                ", ".join(fired),
                len(fired),
                share(answer),
            ),
        ],
    )


def result(dice: Dice) -> WorkOut:
    word, vector, neurons = _network(dice, 3)
    totals, outs = [it.total(vector) for it in neurons], [it.out for it in neurons]
    bare = [max(0, dot(it.weights, vector)) for it in neurons]
    mistakes = [
        (dot(totals, outs), "You left out the activation. A negative total becomes 0."),
        (dot(bare, outs), "You left out the biases."),
        (
            dot([*map(abs, totals)], outs),
            "ReLU turns a negative total into 0, not into a positive number.",
        ),
        (
            sum(it for it in totals if it > 0),
            "You left out the weights out. Multiply by them before adding up.",
        ),
    ]
    need_apart(value for value, _ in mistakes)
    (found,) = _run(neurons, [vector])
    return WorkOut(
        title="Through the neurons",
        story=explained(FIRING + ADDING),
        given=_grids(word, vector, neurons, 4),
        asked=explained("What is the result for “{}”?", word),
        answer=found.result,
        mistakes=mistakes,
        nudge="Take one neuron at a time: its total, then 0 if that is negative, then times its "
        "weight out. Add the three.",
        steps=[
            *_total_lines(neurons, vector, found.totals),
            explained("ReLU leaves {}.", listed(found.activated)),
            explained(
                "Times the weights out: {} = <b>{}</b>.",
                products(found.activated, outs),
                number(found.result),
            ),
        ],
    )


def change(dice: Dice) -> Predict:
    word, vector, neurons = _network(dice, 3)
    at, more = dice.whole(0, 2), dice.whole(1, 3)
    neuron, neighbour = neurons[at], dice.vector(2, 1, 3)

    def with_neuron(**changed: Any) -> list[Neuron]:
        return [*neurons[:at], neuron._replace(**changed), *neurons[at + 1 :]]

    changes: list[tuple[str, list[Neuron], Vector, list[str], str]] = [
        (
            f"The bias of neuron {NAMES[at]} is raised by {more}",
            with_neuron(bias=neuron.bias + more),
            neighbour,
            [],
            "Is its total above 0 afterwards? If so, is its weight out positive or negative?",
        ),
        (
            f"The weight out of neuron {NAMES[at]} is doubled",
            with_neuron(out=2 * neuron.out),
            neighbour,
            [],
            "Does that neuron fire? A quiet one adds 0, whatever its weight out.",
        ),
        (
            "ReLU is switched off, so that negative totals get through",
            neurons,
            neighbour,
            ["activation"],
            "Only the quiet neurons change. Multiply each of their totals by its weight out.",
        ),
        (
            f"The numbers of the token before “{word}” are doubled as they reach these neurons",
            neurons,
            [2 * it for it in neighbour],
            [],
            "Tokens read from each other only in attention. Whose numbers does a neuron use?",
        ),
    ]
    said, new_neurons, new_neighbour, off, hint = dice.one_of(changes)
    before = _run(neurons, [neighbour, vector])[1]
    after = _run(new_neurons, [new_neighbour, vector], *off)[1]
    choice = up_or_down(before.result, after.result, hint)
    return Predict(
        title="Change one thing",
        story=explained(FIRING + ADDING),
        given=_grids(word, vector, neurons, 4),
        asked=explained("{}. What happens to the result for “{}”?", said, word),
        **choice,
        steps=[
            *(
                explained(
                    "{}, the totals are {}, and the result is {} = {}.",
                    when,
                    listed(found.totals),
                    products(found.activated, [it.out for it in used]),
                    number(found.result),
                )
                for when, found, used in [
                    ("Before", before, neurons),
                    ("After", after, new_neurons),
                ]
            ),
            explained("<b>{}.</b>", choice["right"]),
        ],
    )


def detector(dice: Dice) -> Goal:
    wanted, unwanted = dice.one_of(GROUPS)
    solution = Neuron([dice.one_of([-2, -1, 1, 2]) for _ in range(2)], dice.whole(-4, 4))
    places = dice.some_of([(x, y) for x in range(4) for y in range(4) if x or y], 4)
    places.sort(key=solution.total, reverse=True)
    need(solution.bias and solution.total(places[1]) > 0 > solution.total(places[2]))
    tokens = dict(dice.shuffled([*zip([*wanted, *unwanted], places, strict=True)]))

    def totals_of(neuron: Neuron) -> dict[str, float]:
        passes = _run([neuron], [*tokens.values()])
        return {word: found.totals[0] for word, found in zip(tokens, passes, strict=True)}

    def judge(entered: list[float]) -> Outcome:
        totals = totals_of(Neuron(entered[:2], entered[2]))
        fired = [word for word in tokens if totals[word] > 0]
        lowest = min(wanted, key=totals.__getitem__)
        highest = max(unwanted, key=totals.__getitem__)
        hint = (
            f"The weights are good: both words are above the others. Now "
            f"{'lower' if highest in fired else 'raise'} the bias, until 0 lies in between."
            if totals[lowest] > totals[highest]
            else f"“{highest}” has a total at least as high as “{lowest}”. The bias moves all "
            "totals alike, so it can't mend that: change the weights."
        )
        said = f"It fires for {', '.join(f'“{word}”' for word in fired) or 'none of them'}."
        picture = bars("The neuron's total", totals, wanted, "feed_forward")
        return Outcome(set(fired) == set(wanted), said, picture, hint)

    return Goal(
        title="Build a detector",
        story=explained(FIRING),
        given=[Grid("Four tokens", tokens, COLUMNS[:2])],
        asked=explained(
            "Choose a neuron's weights and bias, so that it fires for “{}” and “{}” only.", *wanted
        ),
        boxes=["1st weight", "2nd weight", "Bias"],
        takes=Between(-9, 9),
        start=typed([1, 0, 0]),
        solution=typed([*solution.weights, solution.bias]),
        judge=judge,
        steps=[
            explained(
                "First find weights that put both words above the others. <b>{}</b> gives {}.",
                listed(solution.weights),
                each_of(tokens, typed(totals_of(solution._replace(bias=0)).values())),
            ),
            explained(
                "Then move 0 in between. A bias of <b>{}</b> gives {}.",
                number(solution.bias),
                each_of(tokens, typed(totals_of(solution).values())),
            ),
        ],
    )


EXERCISES = [firing, result, change, detector]
