"""Exercises on cutting text into tokens."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ..errors import InputError
from ..figures.glossary import explained
from ..tokenizers.bpe import BytePairTokenizer
from ..tokenizers.bpe_trainer import learn_merges
from ..tokenizers.word import WordTokenizer
from .dice import Dice, need
from .kinds import Goal, Outcome, Predict, WorkOut
from .pictures import cut_words
from .writing import COLUMNS, Grid, added

# The first word of each holds the pair twice.
SHARING_A_PAIR = [
    ("banana", "pan", "band", "hand", "plan", "nap", "bag"),
    ("dining", "pin", "ring", "tin", "dig", "wind", "nine"),
    ("server", "her", "verb", "fern", "set", "very", "herd"),
    ("onion", "one", "son", "iron", "lion", "soil", "pond"),
    ("church", "chin", "much", "rich", "hut", "chat", "turn"),
]
LONG_WORDS = [
    "barbarian",
    "nonsense",
    "rereading",
    "entertainer",
    "murmuring",
    "mississippi",
    "singing",
    "assassin",
    "intestines",
    "restless",
    "possesses",
    "alfalfa",
]
RHYMES = [
    ("cat", "hat", "that", "chat", "flat"),
    ("ring", "sing", "king", "thing", "wing"),
    ("hand", "sand", "band", "stand", "land"),
    ("cake", "lake", "make", "shake", "snake"),
    ("bell", "tell", "shell", "smell", "well"),
    ("top", "shop", "stop", "hop", "chop"),
]


def _cuts(words: Sequence[str], pieces: Sequence[str]) -> list[list[list[str]]]:
    """Each word's tokens, at the start and after each gluing."""
    # Only whole words are cut, so the usual pattern needn't be compiled.
    tokenizer = BytePairTokenizer.from_merged([it.encode() for it in pieces], pattern=".")
    return [
        [[piece.decode() for piece in step] for step, _ in tokenizer.merge_steps(word)]
        for word in words
    ]


def _spaced(pieces: Sequence[str]) -> str:
    return "\N{NO-BREAK SPACE}|\N{NO-BREAK SPACE}".join(pieces)


def pair(dice: Dice) -> WorkOut:
    doubled, *others = dice.one_of(SHARING_A_PAIR)
    words = dice.shuffled([doubled, *dice.some_of(others, 3)])
    times = {word: dice.whole(1, 6) for word in words}
    text = "\n".join(word for word in words for _ in range(times[word]))
    (merge,) = learn_merges(text, 1)
    best = (merge.left + merge.right).decode()
    counts = Counter(a + b for word in text.split() for a, b in pairwise(word))
    runner_up = max(count for other, count in counts.items() if other != best)
    holders = [word for word in words if best in word]
    return WorkOut(
        title="The commonest pair",
        story=explained(
            "[[BPE]] chooses its [[tokens]] by reading text. It starts with single letters, and "
            "counts every pair of neighbours inside a word. The commonest pair is glued into one "
            "new token."
        ),
        given=[Grid("How often each word is in the text", {"": [*times.values()]}, words)],
        asked=explained("Find the pair that is glued first. How many times is it in the text?"),
        answer=merge.count,
        mistakes=[
            (
                sum(word.count(best) for word in words),
                "You counted each word once. A word that is in the text 3 times counts 3 times.",
            ),
            (
                sum(map(times.__getitem__, holders)),
                "One word holds the pair twice, and both count.",
            ),
            (runner_up, "That is the count of a pair, but another pair is commoner."),
        ],
        nudge="Look for two letters that stand side by side in several words. Count them in each "
        "word, multiply by how often that word is in the text, and add up.",
        steps=[
            explained("“{}” is in {}.", best, ", ".join(f"“{word}”" for word in holders)),
            explained(
                "Times in the word × times that the word is in the text: {} = <b>{}</b>.",
                " + ".join(f"{word.count(best)}×{times[word]}" for word in holders),
                merge.count,
            ),
            explained("No other pair is in the text more than {} times.", runner_up),
        ],
    )


def cut(dice: Dice) -> WorkOut:
    word = dice.one_of(LONG_WORDS)
    pairs = dice.some_of(sorted({a + b for a, b in pairwise(word)}), 3)
    triples = sorted({word[at : at + 3] for at in range(len(word) - 2)})
    longer = [it for it in triples if it[:2] in pairs or it[1:] in pairs]
    pieces = [*pairs, dice.one_of(longer)]
    from_the_left = len(re.findall("|".join([*pieces[::-1], "."]), word))
    need(any(word.count(it) > 1 for it in pairs))
    (stages,) = _cuts([word], pieces)
    used = [next(b for a, b in zip(*both, strict=False) if a != b) for both in pairwise(stages)]
    return WorkOut(
        title="Cut a word",
        story=explained(
            "To cut a word, [[BPE]] starts from its letters. Of all neighbours that would make a "
            "piece on its list, it glues those whose piece was learned earliest. It repeats this "
            "until nothing more can be glued."
        ),
        given=[Grid("The pieces, in the order learned", {"": pieces}, COLUMNS[: len(pieces)])],
        asked=explained("How many [[tokens]] does “{}” become?", word),
        answer=len(stages[-1]),
        mistakes=[
            (len(word), "That is the number of letters, before anything is glued."),
            (
                from_the_left,
                "You read from left to right. The order of the list decides what is glued first, "
                "wherever it is in the word.",
            ),
            (
                len(word) - len(set(used)),
                "A piece is glued wherever it fits, so it can be used more than once.",
            ),
        ],
        nudge="Write the letters out. Glue the first piece of the list wherever it fits, then "
        "the next. A glued piece never comes apart. Then count what is left.",
        steps=[
            explained("The letters: {}", _spaced(stages[0])),
            *(
                explained("Glue “{}”: {}", piece, _spaced(stage))
                for piece, stage in zip(used, stages[1:], strict=True)
            ),
            explained("Nothing more fits, which leaves <b>{}</b> tokens.", len(stages[-1])),
        ],
    )


def reword(dice: Dice) -> Predict:
    known, other = dice.some_of(["cat", "dog", "fox", "hen", "owl", "cow"], 2)
    rare, rarer = dice.some_of(["yak", "emu", "gnu", "newt", "lynx", "ibis"], 2)
    verb = dice.one_of(["sees", "likes", "hears", "finds"])
    tokenizer = WordTokenizer(["the", verb, known, other])
    line = f"the {{}} {verb} the {{}}".format
    same_id = "Every word that is not on the list gets the same id."
    before, after, hint = dice.one_of(
        [
            (line(known, rare), line(known, rarer), same_id),
            (line(rare, rarer), line(rarer, rare), same_id),
            (line(known, other), line(known, other).upper(), "Capitals are dropped first."),
            (line(known, other), line(known, f"{other}s"), "A word must match the list exactly."),
            (line(known, rare), line(known, other), "Look up the last word of each text."),
            (line(known, other), line(other, known), "Ids come in the order of the words."),
            (line(known, rare), line(rare, known), "An unknown word still takes up a place."),
            (
                line(known, "snowman"),
                line(known, "snow man"),
                "Each word gets exactly one id, whether it is on the list or not.",
            ),
        ]
    )
    old, new = tokenizer.encode(before), tokenizer.encode(after)
    options = ["They stay the same", "One id changes", "Two ids change", "There is one more id"]
    changed = sum(a != b for a, b in zip(old, new, strict=True)) if len(old) == len(new) else -1
    listed = {word: tokenizer.ids[word] for word in tokenizer.entries}
    listed["any other"] = tokenizer.roles["unk"]
    return Predict(
        title="Change a word",
        story=explained(
            "This [[tokenizer]] works on whole words. It puts the text in small letters, then "
            "swaps each word for its [[id]]."
        ),
        given=[Grid("Each word's id", {"": [*listed.values()]}, [*listed])],
        asked=explained("“{}” is changed to “{}”. What happens to the ids?", before, after),
        options=dict.fromkeys(options, f"{hint} Write out the ids of both texts."),
        right=options[changed],
        steps=[
            explained("“{}” gives {}.", before, ", ".join(map(str, old))),
            explained("“{}” gives {}.", after, ", ".join(map(str, new))),
            explained("<b>{}.</b> The model sees only these ids.", options[changed]),
        ],
    )


class _Letters:
    wanted = "pieces of two to five letters"

    def read(self, typed: str) -> str:
        if not re.fullmatch("([a-z]{2,5})?", piece := typed.strip().lower()):
            raise InputError("A piece is two to five letters from a to z, such as “th”.")
        return piece


def glue(dice: Dice) -> Goal:
    many, few = dice.some_of(RHYMES, 2)
    words = dice.shuffled([*dice.some_of(many, 3), *dice.some_of(few, 2)])
    merges = learn_merges("\n".join(words), 2)
    best = [(merge.left + merge.right).decode() for merge in merges]
    need(len(best) == 2)
    letters = sum(map(len, words))
    most = letters - sum(merge.count for merge in merges)

    def judge(entered: list[str]) -> Outcome:
        pieces = [*dict.fromkeys(filter(None, entered))]
        stages = _cuts(words, pieces)
        made = {piece for word in stages for stage in word for piece in stage}
        count = sum(len(word[-1]) for word in stages)
        hint = "A piece saves one token each time that it is glued. Choose the commonest pairs."
        if len(pieces) < 2:
            hint = "You may add two different pieces. Use both."
        for piece in (it for it in pieces if it not in made):
            hint = (
                f"“{piece}” is never made. A new piece has to be two tokens that stand side by "
                "side: two letters, or your other piece and a letter."
            )
        picture = cut_words([word[-1] for word in stages])
        return Outcome(count <= most, f"The words take {count} tokens.", picture, hint)

    return Goal(
        title="Shorten a text",
        story=explained(
            "A [[tokenizer]] that knows only single letters needs {} [[tokens]] for these words. "
            "You may teach it two new pieces. Each glues two neighbouring tokens together, so "
            "the second piece can build on the first.",
            letters,
        ),
        given=[Grid("The words", {"": words})],
        asked=explained("Choose two pieces, so that the words take {} tokens or fewer.", most),
        boxes=["First piece", "Second piece"],
        takes=_Letters(),
        start=["", ""],
        solution=best,
        judge=judge,
        steps=[
            explained("Do as [[BPE]] does, and glue the commonest pair each time."),
            *(
                explained("<b>“{}”</b> is glued {} times.", piece, merge.count)
                for piece, merge in zip(best, merges, strict=True)
            ),
            explained(
                "{}: {} = {} tokens.",
                ", ".join(_spaced(word[-1]) for word in _cuts(words, best)),
                added([len(word[-1]) for word in _cuts(words, best)]),
                most,
            ),
        ],
    )


EXERCISES = [pair, cut, reword, glue]
