"""What each experiment found, in words that hold for any model and prompt."""

from markupsafe import Markup

from ...analysis.why import parts, patching, words
from ...analysis.why.question import chance
from ...language_model import model_of
from ..film.words import quoted, sentences, spoken
from ..glossary import explained as say
from ..markup import counted, fill, joined, tag
from ..story.cast import names_of
from .subject import Subject, share, signed

# What a lead is measured against, if there is no rival. Only the second makes it a sum of parts.
OTHERS, AVERAGE = "all other tokens together", "the average token"


def capitalised(said: Markup) -> Markup:
    return said[:1].upper() + said[1:]


def erasing(subject: Subject, found: words.Replaced) -> Markup:
    # The token that the guess is made at nearly always matters, which tells nobody anything.
    lanes, overall = (words.most_helpful(found.effects, but) for but in (subject.end, None))
    if not overall:
        return fill("No one token is needed for {}: erasing any costs it little.", subject.contest)
    lanes = lanes or overall
    names, opening = [*map(subject.token, lanes)], Markup()
    if lanes[0] == overall[0]:
        names[0] = capitalised(names[0])
    else:
        opening = fill("After {} itself, ", subject.token(subject.end))
    named = opening + joined((tag("b", name, class_="gf-helps") for name in names), " and ")
    before = spoken(chance(found.lead))
    after = [spoken(chance(found.lead - float(found.effects[lane]))) for lane in lanes]
    falls = fill("falls from {} to {}", before, " or ".join(dict.fromkeys(after)))
    return fill(
        "{} most. Without {}, the chance of {} {}.",
        named + (" help" if len(lanes) > 1 else " helps"),
        "one of them" if len(lanes) > 1 else "it",
        subject.answer,
        fill("falls, though it is still {}", before) if before in after else falls,
    )


def agreement(subject: Subject, one: words.Replaced, other: words.Integrated) -> Markup:
    in_both = one.effects.where(other.effects.isfinite(), 0)
    first, second = words.most_helpful(in_both), words.most_helpful(other.effects)
    if first and first[:1] == second[:1]:
        said = fill(
            "The two tests <b>agree</b> that {} helps {} most.",
            subject.token(first[0]),
            subject.answer,
        )
    elif first or second:
        picks = (subject.token(lanes[0]) if lanes else "none" for lanes in (first, second))
        said = fill(
            "The two tests <b>disagree</b> on which token helps {} most: erasing picks {}, and "
            "fading in picks {}.",
            subject.answer,
            *picks,
        )
        if both := [lane for lane in first if lane in second]:
            said += fill(" But both put {} in their top two.", subject.token(both[0]))
    else:
        said = Markup("The two tests <b>agree</b> that no token helps much.")
    if opposed := words.opposed(one.effects, other.effects)[:3]:
        names = joined(map(subject.token, opposed), " and ")
        said += fill(" On {} they <b>disagree</b>: one finds help, and the other harm.", names)
    return said


def erased(subject: Subject) -> Markup:
    if (id_ := words.stand_in(subject.trace)) is None:
        return say("An erased token keeps its place, but its [[embedding]] becomes all zeros.")
    (name,) = names_of(model_of(subject.trace), [id_])
    return fill("An erased token is replaced by {}.", quoted(name))


def first_kept(subject: Subject) -> Markup | None:
    if not words.keeps_first(subject.trace, subject.question.position):
        return None
    return say(
        "The first token isn't faded, or compared: this model parks spare [[attention]] on it, "
        "which would swamp the rest. To test it too, switch on the [[start mark]], which takes "
        "the first place for itself."
    )


def completeness(found: words.Integrated, steps: int) -> Markup:
    verdict = "That is close." if found.adds_up else "<b>That is too far off to trust them.</b>"
    return fill(
        "A check: the fading-in numbers should add up to {}, which is what the lead gains on the "
        "way. In {} they add up to {}. " + verdict,
        signed(found.change),
        counted(steps, "step"),
        signed(found.total),
    )


def leading_parts(subject: Subject, found: parts.Shares) -> Markup:
    layer, head, effect = parts.peak(found.heads)
    block, _, own = parts.peak(found.feed_forward[:, None])
    helps = words.SLIGHT / 10  # any less is printed as nothing
    heads = fill(
        "The head that adds most is <b>{}</b>: {}.", subject.part(layer, head), signed(effect)
    )
    networks = fill("Among the feed-forward networks, block {} leads with {}.", block, signed(own))
    return sentences(
        heads if effect > helps else "No head adds to it.",
        networks if own > helps else "No feed-forward network adds to it.",
    )


def held(subject: Subject) -> Markup:
    """What had to be held fixed, for the lead to be a sum."""
    config = subject.trace.model.config
    if config.norm_position == "pre":
        said = say("A [[norm]] rescales the total at the end. Its scale is held as it was.")
    else:
        said = say(
            "This model rescales the running total after every step, with a [[norm]]. Each "
            "part's share is carried through the later norms with their scales held as they were."
        )
    curved = (
        "So is the bend in its last step, before the scores." if config.output_transform else ""
    )
    return sentences(said, curved)


def _journey(subject: Subject, found: patching.Restored, changed: list[int]) -> Markup:
    source = max(changed, key=lambda lane: float(found.values[0, lane]))
    start, end = subject.token(source), subject.token(subject.end)
    if source == subject.end and len(changed) > 1:
        return fill("Of the changed tokens, {} counts most, and the guess is made there.", end)
    if source == subject.end:
        return fill("You changed {}, where the guess is made, so the clue needn't travel.", end)
    last, first = patching.handover(found.values, source, subject.end)
    begins = (
        Markup("No one changed token holds most of the clue.")
        if last is None
        else fill(
            "Most of the clue is still at <b>{}</b> as {} begins.", start, subject.block(last)
        )
    )
    if first is None:
        ends = fill(
            "As the last block begins, {} has reached {}, where the guess is made. That "
            "block's attention fetches the rest.",
            share(float(found.values[-1, subject.end])),
            end,
        )
    else:
        at = subject.block(first)
        ends = fill("From {} on, most of it is at <b>{}</b>, where the guess is made.", at, end)
    return sentences(begins, ends)


def travel(subject: Subject, found: patching.Restored, changed: list[int]) -> Markup:
    if found.site == "stream":
        return _journey(subject, found, changed)
    row, column, most = parts.peak(found.values)
    if found.site == "heads":
        what, where = "head", fill("{}, {}", subject.block(row), subject.columns[column])
    else:
        what = "feed-forward network"
        token = subject.token(min(column, len(subject.labels) - 1))
        where = fill("that of {}, at {}", subject.block(row), token)
    if most < words.SLIGHT / 10:
        return fill("No one {} brings any of the lead back.", what)
    return fill("The {} that brings most back is <b>{}</b>: {}.", what, where, share(most))
