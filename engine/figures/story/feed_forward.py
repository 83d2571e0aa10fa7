"""Chapter 5: the vector widens into neurons, and narrows again."""

from dataclasses import replace

from ...analysis import experts
from ..film.frame import Frame, straight
from ..film.lettering import width_of
from ..film.reel import Words
from ..film.shapes import Area
from ..film.words import sentences, significant
from ..glossary import explained as say
from ..markup import Event, counted
from ..steps.feed_forward import Network
from .script import Script

LEAST_HELP = 0.02  # of a score


def _network(script: Script) -> Network:
    facts = script.facts
    return Network(script.trace, facts.layer, facts.position, script.plain_reader, facts.neuron)


def _link(script: Script) -> tuple[str, Event] | None:
    return script.link("Explore neurons", "feed_forward", neuron=script.facts.neuron)


def widen(script: Script, frame: Frame) -> Words:
    if script.config.n_experts:
        return replace(_network(script).route(frame), link=_link(script))
    caption = say("Now feed-forward: {:,} small detectors test the vector.", script.config.d_ff)
    return replace(_network(script).widen(frame), caption=caption, link=_link(script))


def quieten(script: Script, frame: Frame) -> Words:
    words = _network(script).quieten(frame)
    if script.config.n_experts and not script.is_off("activation"):  # the router had their beat
        caption = say("In those experts, each [[neuron]] tests the vector, and makes a total.")
        words = replace(words, caption=caption)
    return replace(words, link=_link(script))


def best_neuron(script: Script, frame: Frame) -> Words:
    facts, network = script.facts, _network(script)
    network.neurons(frame, "activated", opacity=0.45)
    strength = float(network.own("activated")[facts.neuron])
    effect = float(facts.neuron_effects[facts.neuron])
    if effect < LEAST_HELP:
        why = "This part is switched off." if script.is_off("feed_forward") else ""
        return Words(
            say("In this block, no one neuron that fires does much for {}.", script.answer),
            sentences(why, f"Not one gives it even {LEAST_HELP} of a point."),
            _link(script),
        )
    square, card = (
        network.square(frame),
        frame.pick(Area(875, 135, 283, 230), Area(1, 326, 358, 122)),
    )
    edge = frame.pick((card.x, card.middle[1]), (card.middle[0], card.y))
    frame.line("points", straight(square.middle, edge), "ink")
    frame.box("ring", square.grown(8), "page", "ink", 30)
    frame.box("the neuron", square.grown(1.5), "positive" if strength > 0 else "negative", radius=2)
    frame.cue("ring", 0.2, 0.6, **square.grown(40).rounded())
    frame.box("card", card, "panel", "feed_forward", 12)
    top, title = card.y + frame.pick(28, 18), f"neuron {facts.neuron}"
    if script.config.n_experts:
        title += f", of expert {experts.owner(script.config, facts.neuron)}"
    room = card.width - 12
    frame.text(
        "card", card.middle[0], top, title, "feed_forward", frame.large, room=room, bold=True
    )
    lines = {
        "what it passes on": strength,
        f"× its weight for “{script.guess_names[0]}”": effect / strength,
        f"= points for “{script.guess_names[0]}”": effect,
    }
    for at, (what, value) in enumerate(lines.items()):
        y = card.y + frame.pick(82 + 52 * at, 48 + 27 * at)
        written = significant(value)
        room = card.width - 34 - width_of(written, frame.large)
        frame.text(f"what {at}", card.x + 12, y, what, anchor="start", room=room)
        frame.text(f"is {at}", card.right - 12, y, written, "ink", frame.large, "end", bold=True)
    return Words(
        say("Of the neurons that fire, number {} helps {} most.", facts.neuron, script.answer),
        sentences(
            "Every possible answer collects points, and more points mean a better chance.",
            "A neuron's learned weights say which answers it gives them to.",
        ),
        _link(script),
    )


def narrow(script: Script, frame: Frame) -> Words:
    words, layer = _network(script).narrow(frame), script.facts.layer
    left = counted(script.trace.n_layers - layer - 1, "block")
    after = f"That ends block {layer}. Still to come: {left} of the same design."
    is_last = layer == script.trace.n_layers - 1
    line = sentences(words.line, "That ends the last block." if is_last else after)
    return replace(words, line=line, link=script.link("Explore blocks", "block"))


BEATS = [widen, quieten, best_neuron, narrow]
