"""What a model can do. Pages and figures ask this, and never which kind of model it is.

Whether tokens may look ahead depends on the pass as well, so that is `trace.causal`.
"""

from dataclasses import dataclass

from .language_model import Model


@dataclass(frozen=True)
class Abilities:
    write: bool  # one token after another
    fill_blanks: bool  # it predicts the token in a place, not the one after it
    classify: bool  # it gives the whole text one of a few labels
    read_source: bool  # one stack reads the prompt, and another writes a text of its own


def of(model: Model) -> Abilities:
    return Abilities(
        write=model.objective in ("next", "translate"),
        fill_blanks=model.objective == "masked",
        classify=model.objective == "classify",
        read_source=model.config.n_encoder_layers > 0,
    )
