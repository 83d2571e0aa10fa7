"""The chances, under the sampling settings that are chosen."""

from engine.analysis import prediction
from engine.figures.next_token import TEMPERATURES
from engine.run.sampling import Sampling
from ui.server import passes
from ui.view.page import Page
from ui.view.shared import TEMPERATURE, TOP_K, TOP_P

from .settings import SHOWN


def scored(page: Page) -> str:
    return "label" if page.can.classify else "token"


def sampling_chosen(page: Page) -> Sampling:
    return Sampling(TEMPERATURE(page), TOP_K(page), TOP_P(page))


def odds_by(page: Page, *temperatures: float) -> tuple[list[int], list[prediction.Odds]]:
    chosen = sampling_chosen(page)
    return passes.compute(
        prediction.odds_by_temperature,
        page.whole,
        page.position,
        temperatures,
        chosen.top_k,
        chosen.top_p,
        SHOWN,
    )


def odds_at(page: Page, temperature: float) -> tuple[list[int], prediction.Odds]:
    """Without filters the slider's frames are cheap, and the main figure has usually made them."""
    is_frame = temperature in TEMPERATURES and not sampling_chosen(page).filters
    temperatures = TEMPERATURES if is_frame else [temperature]
    ids, frames = odds_by(page, *temperatures)
    return ids, frames[temperatures.index(temperature)]
