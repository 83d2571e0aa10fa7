"""The order in which the small model's grids are read, and the words between them."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ...by_hand import Setup, Worked, findings
from ...by_hand.design import INTENDED
from ...by_hand.grids import inputs
from ..glossary import explained
from ..markup import chip, fill, joined, percent, placed_chip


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
    design: Markup | None = None  # what its first weights were meant to do


def _line(template: str, first: str, *then: tuple[str, str]) -> Line:
    return Line(explained(template), [("", first), *then])


def _norm(number: int, x: str, says: str) -> Line:
    return _line(
        says, x, ("÷", f"size{number}"), ("×", f"stretch{number}"), ("=", f"rescaled{number}")
    )


def _vectors(setup: Setup) -> Step:
    is_off = setup.is_off("positions")
    place = "Positions are off." if is_off else "The row for its position in the sentence is added."
    line = _line(
        f"A word's [[id]] picks its row of the table. {place} The result, <i>a</i> to <i>d</i>, "
        "is its [[vector]]. Follow the <b>bold row</b>: the last word makes the guess.",
        "id",
        ("→", "table"),
        ("→", "rows"),
        ("without" if is_off else "+", "places"),
        ("=", "vectors"),
    )
    design = fill(
        "<i>a</i> says which country, and <i>b</i> which verb. <i>c</i> is 1 for a country and −1 "
        "for a verb. <i>d</i> is how hard a word looks back for clues: more for “{}”, and for "
        "later positions.",
        setup.words[4],
    )
    return Step("vectors", "Vectors", "Each word becomes four numbers", [line], design=design)


def _rescale(setup: Setup) -> Step:
    line = _norm(
        0,
        "vectors" if setup.norm_first else "informed",
        "The [[norm]] keeps rows from getting too big. Square a row's numbers, average them and "
        "take the square root: that is its size. Divide by it. Each column then has a weight that "
        "can stretch it.",
    )
    return Step("rescale", "Norm", "Bring each row to a standard size", [line])


def _first_head_words(setup: Setup) -> tuple[str, str, str]:
    making = (
        "This is [[attention]]. Each word makes a [[query]] (what it looks for), a [[key]] (what "
        "it offers) and a [[value]] (what it hands over), of two numbers each. For each, multiply "
        "its row and a column of weights pair by pair, and add."
    )
    sharing = [
        "A match is one word's query (on the left) times another's key (on top), pair by pair.",
        "" if setup.is_off("scale") else "Dividing by √2, as a key has 2 numbers, keeps it small.",
        ""
        if setup.is_off("mask")
        else "No word may peek at a later one, so the [[mask|causal mask]] makes those −∞.",
        "The [[softmax]] turns each row into shares that add up to 1: raise e (about 2.718) to "
        "each number, and divide by the total. A word then fetches that share of each value.",
    ]
    design = (
        "A key is a copy of <i>c</i> and <i>d</i>, and a value of <i>a</i> and <i>b</i>. The query "
        "wants a high <i>c</i> and a low <i>d</i>: a country, near the start of the sentence."
    )
    return making, " ".join(filter(None, sharing)), design


_SECOND_HEAD_WORDS = (
    "The same sums again, with this head's own weights.",
    "Other queries give other shares, so it can fetch something else.",
    "One weight differs from head 0's: this query wants a low <i>c</i>, which is a verb.",
)


def _head(done: Worked, head: int) -> Step:
    setup = done.setup
    making, sharing, design = _SECOND_HEAD_WORDS if head else _first_head_words(setup)
    first = _line(
        making,
        inputs(setup)[0],
        *(("×", f"query{head}"), ("", f"key{head}"), ("", f"value{head}")),
        *(("=", f"queries{head}"), ("", f"keys{head}"), ("", f"values{head}")),
    )
    second = _line(
        sharing,
        f"matches{head}",
        ("→" if setup.is_off("scale") else "÷ √2 →", f"scaled{head}"),
        ("→" if setup.is_off("mask") else "mask →", f"masked{head}"),
        ("softmax →", f"shares{head}"),
        ("× values →", f"fetched{head}"),
    )
    last, read = placed_chip(setup.tokens, -1), findings.most_read(done, head)
    found = fill("{} has no one favourite.", last)
    if read is not None:
        share, word = (
            percent(done.plain[f"shares{head}"][-1][read]),
            placed_chip(setup.tokens, read),
        )
        found = fill("{} gives {} of its attention to {}.", last, share, word)
    title = f"{'A second' if head else 'A first'} reader, head {head}, looks for a clue"
    return Step(f"head{head}", f"Head {head}", title, [first, second], found, fill(design))


def _gather() -> Step:
    mixing = _line(
        "The two heads' results, side by side, are mixed back into <i>a</i> to <i>d</i>.",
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
    design = fill(
        "Each head's first number goes back into <i>a</i>, and its second into <i>b</i>. That "
        "tells the last word the country and the verb."
    )
    return Step("gather", "Add", "Add what the heads fetched", [mixing, adding], design=design)


def _each_neuron(setup: Setup) -> Markup:
    words = setup.words
    each = (
        fill("neuron {} knows {} + {} → {}", n, words[ids[0]], words[ids[1]], words[target])
        for n, (ids, target) in enumerate(INTENDED.items())
    )
    return fill(
        "Each holds one fact: {}. They write into <i>c</i> and <i>d</i>, which have done their "
        "first job.",
        joined(each, "; "),
    )


def _neurons(done: Worked) -> Step:
    setup = done.setup
    rule, what = {
        "relu": ("ReLU →", "The [[activation]], ReLU, turns a negative total into 0."),
        "gelu": ("GELU →", "The [[activation]], GELU, turns a negative total into nearly 0."),
        "off": ("→", "The [[activation]] is off, so negative totals get through."),
    }[setup.switches["activation"]]
    lines = [
        _line(
            f"Each [[neuron]] is a column of weights that looks for one pattern. {what}",
            inputs(setup)[1],
            ("×", "expand"),
            ("=", "neurons"),
            (rule, "fired"),
        ),
        _line(
            "Each neuron writes its row, as strongly as it fired.",
            "fired",
            ("×", "compress"),
            ("=", "written"),
        ),
        _line(
            "That too is added.",
            "written",
            ("+", "informed" if setup.norm_first else "rescaled0"),
            ("=", "finished"),
        ),
    ]
    if setup.norm_first:
        lines.insert(0, _norm(1, "informed", "First, another norm."))
    else:
        lines.append(_norm(1, "finished", "Then another norm."))
    last, loudest = placed_chip(setup.tokens, -1), findings.loudest_neuron(done)
    which = "no one neuron stands out" if loudest is None else f"neuron {loudest} fires most"
    found = fill("For {}, {}.", last, which)
    return Step("neurons", "Neurons", "Neurons recall a fact", lines, found, _each_neuron(setup))


def _guess(done: Worked) -> Step:
    setup = done.setup
    scoring = _line(
        "Multiply the last row and each word's row of weights pair by pair, and add. The softmax "
        "turns those scores into probabilities. The [[loss]] says how wrong they are: 100% on the "
        "right answer gives 0, 50% gives 0.69, and 10% gives 2.3.",
        inputs(setup)[2],
        ("×", "scoring"),
        ("=", "scores"),
        ("softmax →", "chances"),
        ("", "target"),
        ("", "loss"),
    )
    lines = [_norm(2, "finished", "One last norm."), scoring] if setup.norm_first else [scoring]
    right, chance = chip(setup.words[setup.target]), percent(done.chances[setup.target])
    found = fill("The right answer, {}, gets {}.", right, chance)
    design = fill("Each dish and drink looks for what its neuron writes in <i>c</i> and <i>d</i>.")
    return Step("guess", "Guess", "Score every word", lines, found, design)


def steps_of(done: Worked) -> list[Step]:
    attention, norm = [_head(done, 0), _head(done, 1), _gather()], _rescale(done.setup)
    middle = [norm, *attention] if done.setup.norm_first else [*attention, norm]
    return [_vectors(done.setup), *middle, _neurons(done), _guess(done)]
