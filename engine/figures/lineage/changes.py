"""What changed from each model to the next, why, and where to see it at work."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ...model import Config
from ..glossary import explained as say
from . import designs


@dataclass(frozen=True)
class Sight:
    model: str
    page: str
    tab: str | None = None


@dataclass(frozen=True)
class Change:
    name: str  # in links
    choices: Sequence[str]  # the fields of `Design` that it changes
    caption: Markup
    reason: Markup
    sight: Sight


@dataclass(frozen=True)
class Milestone:
    name: str
    year: int
    example: str  # the model whose sizes are shown
    config: Config
    changes: Sequence[Change]


_PAPER = [
    Change(
        "paper",
        [],
        say("The first Transformer was a translator, in two halves."),
        say(
            "An [[encoder]] reads a sentence. A [[decoder]] writes the translation, and consults "
            "it. Along the blue line, each part of a [[block]] adds to every token's numbers."
        ),
        Sight("tiny-translator", "block"),
    )
]
_GPT2 = [
    Change(
        "decoder",
        ["halves"],
        say("GPT-2 keeps only the half that writes."),
        say(
            "Guessing the next [[token]] needs no translated pairs, so any text can teach it. "
            "Your prompt and its answer are simply one text."
        ),
        Sight("gpt2", "next_token"),
    ),
    Change(
        "learned",
        ["positions"],
        say("The numbers for each place are learned, not designed."),
        say(
            "The paper tried both and found them about as good. A learned table is simple, but "
            "it ends: GPT-2's has rows for {:,} places.",
            designs.GPT2.context,
        ),
        Sight("gpt2", "positions", "learned"),
    ),
    Change(
        "norm_first",
        ["norm_position"],
        say("Each [[norm]] moves in front of its part."),
        say(
            "A norm rescales a token's numbers. Now it rescales only the copy that a part reads, "
            "so the blue line runs clear of it, and a deep model is steadier to [[train|training]]."
        ),
        Sight("gpt2", "block"),
    ),
    Change(
        "smooth",
        ["rule"],
        say("The [[neurons|neuron]] get a smoother rule."),
        say(
            "The old [[rule|activation]], ReLU, cuts every negative total to zero. GELU rounds "
            "off that corner. It was kept because it did a little better in trials."
        ),
        Sight("gpt2", "feed_forward"),
    ),
]
_BERT = [
    Change(
        "encoder",
        ["halves"],
        say("BERT keeps the other half: the one that reads."),
        say(
            "Each token sees the words on both sides, which helps to sort or search texts. It "
            "would also see the next token, so it learns by filling in blanks instead."
        ),
        Sight("bert", "attention", "masks"),
    ),
    Change(
        "norm_last",
        ["norm_position"],
        say("Its norms are still where the paper had them."),
        say(
            "This is no step back: BERT came out a few months before GPT-2. They are two "
            "branches from the paper, and most large models since put the norm first."
        ),
        Sight("bert", "block"),
    ),
]
_T5 = [
    Change(
        "both",
        ["halves"],
        say("T5 uses both halves, for any task."),
        say(
            "The task is written into the text, as in “translate English to German: …”. So one "
            "model can translate, sum up and answer questions."
        ),
        Sight("flan-t5", "next_token"),
    ),
    Change(
        "distance",
        ["positions"],
        say("Word order moves into [[attention]], as distance."),
        say(
            "“The word before” means the same anywhere in a text. So no place is added to a "
            "token, and each [[head]] learns a bonus for [[how far|relative position]] it looks."
        ),
        Sight("flan-t5", "positions", "distance"),
    ),
    Change(
        "rms",
        ["norm_position", "norm"],
        say("The norms go first, and do less."),
        say(
            "The paper's norm subtracts the average, and then rescales. RMS norm only rescales. "
            "That is less arithmetic, and works as well."
        ),
        Sight("flan-t5", "layer_norm"),
    ),
    Change(
        "gate",
        ["rule"],
        say("Each neuron gets a [[gate]]."),
        say(
            "It works out two totals, and one decides how much of the other gets through. For "
            "the same size, that guessed better in trials, so T5's second version took it up."
        ),
        Sight("flan-t5", "feed_forward"),
    ),
]
_LLAMA = [
    Change(
        "decoder_again",
        ["halves"],
        say("Llama, like most chatbots, has only the half that writes."),
        say(
            "Large GPTs had shown that continuing a text can do nearly any task. And since no "
            "token looks ahead, the work on a conversation can be kept for the next reply."
        ),
        Sight("smollm2", "chat"),
    ),
    Change(
        "rotary",
        ["positions"],
        say("Word order is told by [[turning|rotary position]]."),
        say(
            "Each [[query]] and [[key]] is turned by an angle for its place. How well two match "
            "then depends on their distance, with no table to learn or look up."
        ),
        Sight("smollm2", "positions", "rotation"),
    ),
    Change(
        "shared",
        ["shares_keys"],
        say("In later Llamas, heads share their keys and [[values|value]]."),
        say(
            "A chatbot keeps those of every token so far, which fills its memory. Here {} heads "
            "share {} sets, so there are {} times fewer to keep.",
            designs.SMOLLM2.n_heads,
            designs.SMOLLM2.kv_heads,
            designs.SMOLLM2.n_heads // designs.SMOLLM2.kv_heads,
        ),
        Sight("smollm2", "attention"),
    ),
]
_MIXTURE = [
    Change(
        "experts",
        ["has_experts"],
        say("Feed-forward splits into [[experts|expert]], and each token uses a few."),
        say(
            "A [[router]] picks {} of the {} for each token. So a model can store far more than "
            "it has to work through. The rest is still much as it was in 2017.",
            designs.GRANITE_MOE.experts_used,
            designs.GRANITE_MOE.n_experts,
        ),
        Sight("tiny-experts", "feed_forward"),
    )
]
MILESTONES = [
    Milestone("Paper", 2017, "its base model", designs.PAPER, _PAPER),
    Milestone("GPT-2", 2019, "the smallest GPT-2", designs.GPT2, _GPT2),
    Milestone("BERT", 2018, "BERT base", designs.BERT, _BERT),
    Milestone("T5", 2019, "Flan-T5 small", designs.FLAN_T5, _T5),
    Milestone("Llama", 2023, "SmolLM2, built like it", designs.SMOLLM2, _LLAMA),
    Milestone("Mixture", 2024, "Granite MoE", designs.GRANITE_MOE, _MIXTURE),
]
