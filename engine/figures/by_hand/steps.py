"""The order in which the small model's grids are read, and the words between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ...by_hand import Setup, Worked, findings
from ...by_hand.grids import inputs
from ..glossary import explained
from ..markup import chip, fill, percent, placed_chip


@dataclass(frozen=True)
class Line:
    says: Markup
    grids: Sequence[tuple[str, str]]  # each with the sign that comes before it


@dataclass(frozen=True)
class Step:
    name: str
    label: str
    title: str
    lines: Sequence[Line]
    found: Markup | None = None  # what happened to this sentence
    design: str = ""  # a template: why its first weights are what they are


def _line(template: str, first: str, *then: tuple[str, str]) -> Line:
    return Line(explained(template), [("", first), *then])


def _norm(number: int, x: str, says: str) -> Line:
    return _line(
        says, x, ("÷", f"size{number}"), ("×", f"stretch{number}"), ("=", f"rescaled{number}")
    )


def _vectors(setup: Setup) -> Step:
    is_off = setup.is_off("positions")
    place = "With positions off, that is all." if is_off else "The row for its place is added."
    line = _line(
        f"A word's [[id]] picks its row of the table. {place} The four numbers that result, "
        "<i>a</i> to <i>d</i>, are its [[vector]].",
        "id",
        ("→", "table"),
        ("→", "rows"),
        ("without" if is_off else "+", "places"),
        ("=", "vectors"),
    )
    design = (
        "<i>a</i> say which country, and <i>b</i> which verb. <i>c</i> is 1 for a country and −1 "
        "for a verb, and <i>d</i> grows along the sentence."
    )
    return Step("vectors", "Vectors", "Each word becomes four numbers", [line], design=design)


def _rescale(setup: Setup) -> Step:
    line = _norm(
        0,
        "vectors" if setup.norm_first else "informed",
        "The [[norm]] divides each row by the typical size of its numbers, so that none runs "
        "away. This kind is called RMSNorm. Layer norm also takes the row's average off first.",
    )
    return Step("rescale", "Norm", "Bring each row to a standard size", [line])


_HEAD_WORDS = [
    (
        "This is [[attention]]. Each word makes a [[query]] (what it looks for), a [[key]] (what "
        "it offers) and a [[value]] (what it hands over). To multiply grids, take a row and a "
        "column, multiply them pair by pair, and add.",
        "Each query (a row) is multiplied by each key (a column), and high is a good match. The "
        "[[softmax]] turns a row into shares that add up to 1. The word fetches that share of "
        "each value.",
        "the key copy <i>c</i> and <i>d</i>, and the value <i>a</i> and <i>b</i>. The query wants "
        "a high <i>c</i> and a low <i>d</i>, which is an early country.",
    ),
    (
        "The same sums again, with this head's own weights.",
        "Other queries give other shares, so it can fetch something else.",
        "one weight differ from head 0's: this query wants a low <i>c</i>, which is a verb.",
    ),
]


def _head(done: Worked, head: int) -> Step:
    setup, (making, sharing, design) = done.setup, _HEAD_WORDS[head]
    first = _line(
        making,
        inputs(setup)[0],
        *(("×", f"query{head}"), ("", f"key{head}"), ("", f"value{head}")),
        *(("=", f"queries{head}"), ("", f"keys{head}"), ("", f"values{head}")),
    )
    second = _line(
        sharing,
        f"matches{head}",
        ("→" if setup.is_off("scale") else "÷ √2", f"scaled{head}"),
        ("→" if setup.is_off("mask") else "mask later words", f"masked{head}"),
        ("softmax", f"shares{head}"),
        ("× values", f"fetched{head}"),
    )
    last, read = placed_chip(setup.tokens, -1), findings.most_read(done, head)
    found = fill("{} has no one favourite.", last)
    if read is not None:
        share = percent(done.plain[f"shares{head}"][-1][read])
        found = fill(
            "{} gives {} of its attention to {}.", last, share, placed_chip(setup.tokens, read)
        )
    title = f"{'A second' if head else 'A first'} reader, head {head}, picks words to read"
    return Step(f"head{head}", f"Head {head}", title, [first, second], found, design)


def _gather() -> Step:
    mixing = _line(
        "The two heads' results, side by side, are turned back into four numbers.",
        "fetched0",
        ("", "fetched1"),
        ("×", "gather"),
        ("=", "found"),
    )
    adding = _line(
        "That is added to what each word already had: the [[residual connection]].",
        "found",
        ("+", "vectors"),
        ("=", "informed"),
    )
    design = "each head's <i>x</i> go into <i>a</i>, and its <i>y</i> into <i>b</i>."
    return Step("gather", "Add", "Add what the heads fetched", [mixing, adding], design=design)


def _neurons(done: Worked) -> Step:
    setup = done.setup
    rule, what = {
        "relu": ("ReLU", "The [[activation]] turns a negative total into 0."),
        "gelu": ("GELU", "The [[activation]] turns a negative total into nearly 0."),
        "off": ("→", "The [[activation]] is off, so negative totals get through."),
    }[setup.switches["activation"]]
    firing = _line(
        f"Each [[neuron]] is a column of weights that looks for one pattern. {what}",
        inputs(setup)[1],
        ("×", "expand"),
        ("=", "neurons"),
        (rule, "fired"),
    )
    writing = _line(
        "Each neuron writes its row, as strongly as it fired. That too is added.",
        "fired",
        ("×", "compress"),
        ("=", "written"),
        ("+", "informed" if setup.norm_first else "rescaled0"),
        ("=", "finished"),
    )
    lines = [firing, writing]
    if setup.norm_first:
        lines.insert(0, _norm(1, "informed", "First, another norm."))
    else:
        lines.append(_norm(1, "finished", "Then another norm."))
    last, loudest = placed_chip(setup.tokens, -1), findings.loudest_neuron(done)
    which = "no one neuron stands out" if loudest is None else f"neuron {loudest} fires most"
    design = (
        "each neuron look for one pair of a country and a verb. <i>c</i> and <i>d</i> have done "
        "their job by now, so the neurons write the answer there."
    )
    title = "Neurons look up an answer"
    return Step("neurons", "Neurons", title, lines, fill("For {}, {}.", last, which), design)


def _guess(done: Worked) -> Step:
    setup = done.setup
    scoring = _line(
        "Only the last row makes the guess. It meets each word's row of weights, and the scores "
        "become shares. The [[loss]] is 0 if the right answer gets all of it.",
        inputs(setup)[2],
        ("·", "scoring"),
        ("=", "scores"),
        ("softmax", "chances"),
        ("", "target"),
        ("→", "loss"),
    )
    lines = [_norm(2, "finished", "One last norm."), scoring] if setup.norm_first else [scoring]
    right, chance = chip(setup.words[setup.target]), percent(done.chances[setup.target])
    found = fill("The right answer, {}, gets {}.", right, chance)
    design = "each dish and drink look for its own pattern in <i>c</i> and <i>d</i>."
    return Step("guess", "Guess", "Score every word", lines, found, design)


def steps_of(done: Worked) -> list[Step]:
    attention, norm = [_head(done, 0), _head(done, 1), _gather()], _rescale(done.setup)
    middle = [norm, *attention] if done.setup.norm_first else [*attention, norm]
    return [_vectors(done.setup), *middle, _neurons(done), _guess(done)]
