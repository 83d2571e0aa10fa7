"""From a plan to a job in the line that all visitors share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from engine.checkpoints.assembly import count_parameters
from engine.training.ablations import Ablation
from engine.training.devices import choose_device
from engine.training.estimate import estimate_seconds
from engine.training.job import Job, Rules
from engine.training.loop import Trainer
from engine.training.pace import Outlook
from engine.training.run import WORKING_COPIES, Run
from ui.server import passes, visitors
from ui.server.crowd import training_line
from ui.server.limits import MB, limits
from ui.server.visitors import Visitor
from ui.view.page import Page
from ui.view.shared import SEED

from .plan import Plan, shared_data
from .settings import DEVICE


@dataclass(frozen=True)
class Order:
    """What to train, without the cost of building it."""

    key: Hashable  # a visitor's own text or model is an object of theirs, so it equals no other
    make: Callable[[], Sequence[Run]]
    model_bytes: int
    step_seconds: float


def new(plans: Mapping[str, Plan]) -> Order:
    """The plans are named."""
    given = {name: (p.data, p.recipe, p.seed, p.device, p.start) for name, p in plans.items()}
    return Order(
        passes.identity([limits().public, *given.items()]),
        lambda: [Run(name, Trainer(*arguments)) for name, arguments in given.items()],
        sum(4 * passes.compute(count_parameters, plan.config) for plan in plans.values()),
        sum(
            passes.compute(estimate_seconds, plan.config, plan.recipe, plan.device)
            / plan.recipe.steps
            for plan in plans.values()
        ),
    )


def paired(page: Page, ablation: Ablation) -> Order:
    data, device = shared_data(ablation.data), choose_device(DEVICE(page))
    recipes = {"intact": ablation.intact, ablation.title.lower(): ablation.broken}
    return new(
        {name: Plan(data, r, r.config(data), SEED(page), device) for name, r in recipes.items()}
    )


def continued(job: Job) -> Order:
    run = job.runs[0]
    key = job.work.key, run.snapshots[-1].steps
    return Order(key, lambda: [run.continued()], run.model_bytes, job.work.expected)


def _rules(snapshot_bytes: int = 0) -> Rules:
    allowed = limits()
    return Rules(
        seconds=allowed.training_seconds,
        round_seconds=allowed.training_round_seconds,
        abandoned_seconds=allowed.abandoned_seconds,
        snapshot_bytes=snapshot_bytes,
        memory_bytes=allowed.visitor_memory_mb * MB,
        at_once=allowed.training_runs,
        most_waiting=allowed.training_queue,
        cpu_share=allowed.training_cpu_share,
        should_yield=lambda: not passes.queue().idle,
    )


def outlook(plan: Plan) -> Outlook:
    order = new({"run": plan})
    return training_line.outlook_for(order.key, order.step_seconds, plan.recipe.steps, _rules())


def start(visitor: Visitor, slot: str, order: Order, paused: bool = False) -> None:
    """Replace the visitor's job in this slot, but only once the new one is sure to start."""

    def make() -> Sequence[Run]:
        visitors.require_room((WORKING_COPIES + 1) * order.model_bytes)
        return order.make()

    rules, keep, old = _rules(), None, visitor.jobs.get(slot)
    if old and old.is_working and old.wish == "run" and old.work.key == order.key:
        return
    if slot == "run":
        visitors.require_disk(order.model_bytes)
        rules = _rules(min(limits().snapshot_memory_mb * MB, order.model_bytes * 40))
        keep = visitor.shelf.keeper(visitor.shelf.new_key())
    job = training_line.start(make, rules, order.key, keep, paused, order.step_seconds)
    visitor.jobs = {**visitor.jobs, slot: job}
    if old:
        training_line.ask(old, "stop", patience=0)
