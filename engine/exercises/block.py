"""Exercises on how a block's steps are joined."""

from functools import cache

from ..analysis.parameters import by_part
from ..checkpoints.assembly import skeleton
from ..figures.glossary import explained
from ..model import Config
from ..run.edits import Edit
from .dice import Dice, need
from .kinds import Between, Goal, Outcome, Predict, WorkOut, need_apart, typed
from .parts import dot, leads, logits, small, through_blocks
from .pictures import bars
from .writing import COLUMNS, Grid, Vector, added, dot_lines, listed, number, products, term

STEPS = {"attention": "Attention", "feed_forward": "Feed-forward"}
# With every other weight at 0, a step's result is its last bias.
RESULT_OF = {"attention": "attention.output.bias", "feed_forward": "feed_forward.compress.bias"}
GUESSES = [("rain", "snow", "sun"), ("tea", "milk", "soup"), ("cat", "dog", "fox")]
ADDING = (
    "Each step of a [[block]] adds its result to the token's numbers. That is the "
    "[[residual connection]]."
)
REACH = 4


def _results(layer: int, **results: Vector) -> dict[str, Vector]:
    return {f"stack.blocks.{layer}.{RESULT_OF[step]}": it for step, it in results.items()}


def through(dice: Dice) -> WorkOut:
    vector, read = dice.vector(2, 2, 7), dice.vector(2, -4, 4)
    weights, out = dice.vector(2, -2, 3), dice.one_of([-2, 2, 3])
    middle = [a + b for a, b in zip(vector, read, strict=True)]
    sign = 1 if middle[0] > middle[1] else -1
    need(all(read) and middle[0] != middle[1] and sign * (vector[0] - vector[1]) < 0)
    update = out * sign * (weights[0] - weights[1])
    need(update * out > 0)  # the neuron fires
    mistakes = [
        (update, "That is the feed-forward's result. It is added to what the token carries."),
        (sign + update, "You added to the norm's copy. The token's own numbers go on unchanged."),
        (
            middle[0] + out * max(0, dot(weights, middle)),
            "You skipped the norm. The neuron reads the copy that has been through it.",
        ),
        (
            middle[0],
            "The feed-forward's result is missing. It reads the numbers after attention has added "
            "to them.",
        ),
        (vector[0] + update, "You dropped attention's result. Both steps add to the token."),
    ]
    need_apart(value for value, _ in mistakes)
    neuron = {
        "stack.blocks.0.feed_forward.expand.weight": [weights],
        "stack.blocks.0.feed_forward.compress.weight": [[out], [0]],
    }
    found = through_blocks(small(2), neuron | _results(0, attention=read), vector)
    summed, copy, (total,), (result, _), (answer, _) = (
        found[f"0.feed_forward.{step}"]
        for step in ("stream_in", "input", "expanded", "output", "stream_out")
    )
    return WorkOut(
        title="Through a block",
        story=explained(
            ADDING + " Attention comes first. The feed-forward then reads a copy that has been "
            "through a [[norm]], which for two numbers makes the larger 1 and the smaller −1. "
            "Its one [[neuron]] multiplies the copy by its weights and adds up. A total above 0, "
            "times the weight out, is its result for the first number."
        ),
        given=[
            Grid("The token", {"Coming in": vector, "Attention's result": read}, COLUMNS[:2]),
            Grid("The neuron", {"": [*weights, out]}, ["1st weight", "2nd weight", "Weight out"]),
        ],
        asked=explained("What is the token's first number as it leaves the block?"),
        answer=answer,
        mistakes=mistakes,
        nudge="Add attention's result to the token. Put a copy through the norm, and that "
        "through the neuron. Add its result to the token's first number.",
        steps=[
            explained(
                "After attention: {} + {} = {}.", listed(vector), listed(read), listed(summed)
            ),
            explained("The norm's copy is {}.", listed(copy)),
            explained(
                "The neuron's total: {} = {}. Its result: {}×{} = {}.",
                products(copy, weights),
                number(total),
                number(total),
                term(out),
                number(result),
            ),
            explained(
                "Added to the token: {} = <b>{}</b>.", added([summed[0], result]), number(answer)
            ),
        ],
    )


@cache
def _counts(config: Config) -> tuple[int, int]:
    parts = dict(by_part(skeleton(config)))
    return parts["Attention"], parts["Feed-forward"]


def weights(dice: Dice) -> WorkOut:
    width, layers, heads = 10 * dice.whole(1, 6), dice.whole(2, 4), dice.one_of([2, 5])
    neurons = width * dice.whole(2, 4)
    sizes = {"n_layers": layers, "n_heads": heads, "d_ff": neurons}
    config = small(width, **sizes, attention_bias=False, feed_forward_bias=False)
    attention, feed_forward = _counts(config)
    answer = attention + feed_forward
    return WorkOut(
        title="Count the weights",
        story=explained(
            "A [[matrix]] that turns 3 numbers into 5 holds 3 × 5 [[weights]]. A block's "
            "attention has four matrices: for queries, keys, values and its result. Each turns a "
            "token's numbers into equally many new ones, which the [[heads]] divide among them. "
            "The feed-forward has two: from the token's numbers to the neurons, and back."
        ),
        given=[
            Grid(
                "The model",
                {"": [width, heads, neurons, layers]},
                ["A token's numbers", "Heads", "Neurons", "Blocks"],
            )
        ],
        asked=explained("How many weights are in the matrices of all its blocks?"),
        answer=answer,
        mistakes=[
            (answer / layers, "That is one block. Each block has weights of its own."),
            (
                heads * attention + feed_forward,
                "You multiplied by the heads. They divide the same four matrices among them.",
            ),
            (
                answer - attention / 4,
                "You counted three matrices for attention. There is a fourth, for its result.",
            ),
            (
                answer - feed_forward / 2,
                "You counted one matrix for the feed-forward. Another leads back.",
            ),
        ],
        nudge="Count one block first: four square matrices, and two between the token and the "
        "neurons. Then multiply by the blocks.",
        steps=[
            explained("Attention: 4 × {0} × {0} = {1}.", width, number(attention / layers)),
            explained(
                "Feed-forward: 2 × {} × {} = {}.", width, neurons, number(feed_forward / layers)
            ),
            explained(
                "All blocks: {} × ({}) = <b>{}</b>.",
                layers,
                added([attention / layers, feed_forward / layers]),
                number(answer),
            ),
        ],
    )


def switch_off(dice: Dice) -> Predict:
    start, updates = dice.whole(2, 9), [dice.one_of([-3, -2, -1, 1, 2, 3, 4, 5]) for _ in range(4)]
    part = dice.one_of([*STEPS, "residual"])
    whole, later = start + sum(updates), sum(updates[2:])
    wrong: dict[float, str]
    if part == "residual":
        said = "In block 0, each step's result replaces the number, and is not added to it"
        kept = updates[1:]
        wrong = {
            whole: "Without the residual connection, a step forgets all that came before it.",
            start + later: "That skips block 0. Its steps still run: each replaces the number.",
            whole - start: "The feed-forward's result replaces attention's, too.",
        }
    else:
        at = [*STEPS].index(part)
        said = f"The {STEPS[part].lower()} of block 0 is switched off, so that its result is 0"
        kept = [start, *updates[:at], 0, *updates[at + 1 :]]
        wrong = {
            whole: "That is the number with nothing switched off. One result is now missing.",
            sum(updates[at + 1 :]): "A result of 0 is added. What the token carries is kept.",
            start + later: "Only one step of block 0 is off. The other still adds its result.",
        }
    need(len({sum(kept), *wrong}) == 4)
    results = {
        name: it
        for layer, (first, second) in enumerate([updates[:2], updates[2:]])
        for name, it in _results(layer, attention=[first], feed_forward=[second]).items()
    }
    found = through_blocks(small(1, n_layers=2), results, [start], [Edit(part, 0)])
    (answer,) = found["1.feed_forward.stream_out"]
    options = sorted({answer: "", **wrong}.items())
    return Predict(
        title="Break the chain",
        story=explained(
            ADDING + " Follow one number through two blocks. Suppose that no step's result "
            "depends on the steps before it, though in a real model it would."
        ),
        given=[
            Grid("Coming in", {"": [start]}),
            Grid("Results", {"Block 0": updates[:2], "Block 1": updates[2:]}, [*STEPS.values()]),
        ],
        asked=explained("{}. What is the number after block 1?", said),
        options={f"It is {number(value)}": hint for value, hint in options},
        right=f"It is {number(answer)}",
        steps=[
            explained("With nothing changed: {} = {}.", added([start, *updates]), number(whole)),
            explained(
                "{}: {} = <b>{}</b>.",
                "Now only the last result of block 0 survives it"
                if part == "residual"
                else "Now one step adds 0, and the rest is kept",
                added(kept),
                number(answer),
            ),
        ],
    )


def steer(dice: Dice) -> Goal:
    words, vector, solution = dice.one_of(GUESSES), dice.vector(2, -3, 4), dice.vector(2, -3, 3)
    rows, at = {word: dice.vector(2, -2, 3) for word in words}, dice.whole(0, 2)
    reached = [a + b for a, b in zip(vector, solution, strict=True)]
    need(leads([dot(reached, row) for row in rows.values()], at, by=2))
    now = [dot(vector, row) for row in rows.values()]
    need(any(leads(now, other, by=4) for other in {0, 1, 2} - {at}))

    def scored(result: Vector) -> tuple[list[float], list[float]]:
        found = through_blocks(small(2), _results(0, feed_forward=result), vector)
        final = found["0.feed_forward.stream_out"]
        return final, logits(final, rows.values())

    def judge(result: list[float]) -> Outcome:
        final, scores = scored(result)
        rival = words[max({0, 1, 2} - {at}, key=scores.__getitem__)]
        hint = f"Push towards the row of “{words[at]}”, and away from that of “{rival}”."
        if leads([dot(result, row) for row in rows.values()], at):
            hint = f"That would do alone, but it is added to {listed(vector)}. {hint}"
        best = words[scores.index(max(scores))]
        leader = f"“{best}” leads" if scores.count(max(scores)) == 1 else "there is a tie"
        picture = bars("Scores", dict(zip(words, scores, strict=True)), [words[at]])
        said = f"The token leaves as {listed(final)}, and {leader}."
        return Outcome(leads(scores, at), said, picture, hint)

    final, scores = scored(solution)
    return Goal(
        title="Change its mind",
        story=explained(
            ADDING + " After the last step, each word's score is the [[dot product]] of those "
            "numbers with the word's row: multiply number by number, and add up. (This small "
            "model has no norm at its end.)"
        ),
        given=[
            Grid("The token, before the last step", {"": vector}, COLUMNS[:2]),
            Grid("Rows", rows, COLUMNS[:2]),
        ],
        asked=explained(
            "Choose the last step's result, so that “{}” gets the highest score.", words[at]
        ),
        boxes=["1st number", "2nd number"],
        takes=Between(-REACH, REACH),
        start=typed([0, 0]),
        solution=typed(solution),
        judge=judge,
        steps=[
            explained(
                "The sum has to match the row of “{}” best. Try <b>{}</b>, which makes it {}.",
                words[at],
                listed(solution),
                listed(final),
            ),
            *dot_lines(final, rows, scores),
        ],
    )


EXERCISES = [through, weights, switch_off, steer]
