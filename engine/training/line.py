"""All jobs take turns, a step at a time: newcomers first, then an equal share for each job."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from math import inf
from weakref import WeakSet

import torch

from ..clocks import work_clock
from ..errors import InputError
from ..language_model import Model
from .job import Job, Keep, Rules, Wish, Work, whole_cost
from .pace import Claim, Outlook, Pace
from .run import WORKING_COPIES, Run

PATIENCE, NEWCOMERS_PATIENCE = 0.25, 0.03  # seconds: urgent work slows a run, but never starves it
NAP_SECONDS = 0.2


class Line:
    def __init__(
        self,
        clock: Callable[[], float] = time.monotonic,
        meter: Callable[[torch.device], float] = work_clock,
        has_threads: bool = True,  # without them, call `turn`
    ) -> None:
        self.clock, self.meter, self.has_threads = clock, meter, has_threads
        self.works: list[Work] = []  # that have not ended
        self.pace = Pace()
        self._runs: WeakSet[Run] = WeakSet()  # with those that have
        self._threads = 0
        self._changed = threading.Condition()

    def start(
        self,
        make: Callable[[], Sequence[Run]],
        rules: Rules,
        key: Hashable | None = None,
        keep: Keep | None = None,
        paused: bool = False,
        expected: float = 0.0,
    ) -> Job:
        """`make` is called only if no work with this key is under way."""
        runs: Sequence[Run] = ()
        while True:
            with self._changed:
                work = None if paused else self._twin(key)
                if not work and len(self._going()) >= rules.at_once + rules.most_waiting:
                    raise InputError("Too many runs are under way. Try again in a minute.")
                if not work and runs:
                    work = Work(runs, rules, key, expected, expected * self.pace.correction)
                    self._add(work)
                if work:
                    job = Job(work, keep, "pause" if paused else "run", self.clock())
                    work.jobs.append(job)
                    job.joined_at = work.steps
                    if not paused and not work.doing:
                        self._begin(work)
                    return job
            runs = make()

    def ask(self, job: Job, wish: Wish, patience: float = 0.5) -> None:
        """Tell a job what to do, and give it a moment to get there."""
        with self._changed:
            if job.wish == "stop" or job.state == "ended":
                return
            job.wish, job.on_a_break, own = wish, False, job.work
            twin = self._twin(own.key) if wish == "run" and own.doing == "pause" else None
            if twin and twin.steps >= own.steps and not own.is_taken:
                job.follow(twin)
                job.state, job.joined_at = "running", twin.steps
                self.works = [work for work in self.works if work.jobs]
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: not job.is_working or (wish == "run" and job.state != "paused"), patience
            )

    def heartbeat(self, job: Job) -> None:
        job.heard = self.clock()

    def join(self, job: Job, timeout: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: job.state == "ended", timeout)

    def _going(self) -> list[Work]:
        return [work for work in self.works if work.doing == "run"]

    def _twin(self, key: Hashable | None) -> Work | None:
        twins = [work for work in self._going() if key is not None and work.key == key]
        return max(twins, key=lambda work: work.steps, default=None)

    def _add(self, work: Work) -> None:
        self.works.append(work)
        self._runs.update(work.runs)
        if self.has_threads and self._threads < min(work.rules.at_once, len(self.works)):
            self._threads += 1
            threading.Thread(target=self._serve, name="training", daemon=True).start()
        self._changed.notify_all()

    def _begin(self, work: Work) -> None:
        work.level = min((other.level for other in self._going()), default=0.0)
        work.doing, work.breaks_at = "run", self.clock() + work.rules.round_seconds
        for job in work.jobs:
            job.state = "queued"

    # What it holds, and what is to come

    @property
    def crowd(self) -> tuple[int, int]:
        """How many works are taking turns, and for how many jobs."""
        going = self._going()
        return len(going), sum(len(work.jobs) for work in going)

    def nbytes(self, also: Iterable[Model] = ()) -> int:
        """With these models too. Whatever is shared counts once."""
        with self._changed:
            runs = [*self._runs]
        models = {*also, *(model for run in runs for model in run.snapshots)}
        return (
            sum(4 * model.n_parameters for model in models)
            + sum(run.working_copies * run.model_bytes for run in runs)
            + sum(data.nbytes for data in {run.trainer.data for run in runs})
        )

    def thin(self, is_full: Callable[[], bool]) -> None:
        """The longest histories give up snapshots first."""
        with self._changed:
            runs = [*self._runs]
        while is_full() and (runs := [run for run in runs if len(run.snapshots) > 1]):
            room = 0.9 * max(len(run.snapshots) * run.model_bytes for run in runs)
            for run in runs:
                run.thin(room)

    def outlook(self, job: Job) -> Outlook:
        with self._changed:
            return self._outlook_of(job.work, max(1, len(job.work.jobs)))

    def outlook_for(self, key: Hashable, expected: float, steps: int, rules: Rules) -> Outlook:
        """For a job that is yet to be started."""
        with self._changed:
            if twin := self._twin(key):
                return self._outlook_of(twin, len(twin.jobs) + 1)
            cost = min(whole_cost(expected * self.pace.correction, steps), rules.seconds)
            others = self._claims(but=None)
            until = rules.round_seconds if len(others) >= rules.at_once else inf
            mine = Claim(cost, 1)
            return self.pace.outlook(mine, range(steps), others, until, rules, self.clock())

    def _claims(self, but: Work | None) -> list[Claim]:
        return [Claim(work.cost_left, len(work.jobs)) for work in self._going() if work is not but]

    def _outlook_of(self, work: Work, jobs: int) -> Outlook:
        now, others = self.clock(), self._claims(but=work)
        is_crowded = work.is_crowded or len(others) >= work.rules.at_once
        until = max(0.0, work.breaks_at - now) if is_crowded else inf
        mine, steps = Claim(work.cost_left, jobs), range(work.steps, work.all_steps)
        return self.pace.outlook(mine, steps, others, until, work.rules, now)

    # Taking turns

    def _serve(self) -> None:
        while True:
            if self.turn():
                continue
            with self._changed:
                if len(self.works) < self._threads:
                    self._threads -= 1
                    return
                if not self._next():
                    rest = self.pace.free_at - self.clock()
                    self._changed.wait(min(rest, NAP_SECONDS) if rest > 0 else NAP_SECONDS)

    def _review(self) -> None:
        now, going = self.clock(), len(self._going())
        for work in self.works:
            rules = work.rules
            # Near its break it stays as it was told, though the others have begun theirs.
            if going > rules.at_once or work.breaks_at - now > rules.round_seconds / 5:
                work.is_crowded = going > rules.at_once
            for job in work.jobs:
                if now - job.heard > rules.abandoned_seconds:
                    job.end("It stopped by itself, because nobody was watching.")
                elif work.cost > rules.seconds:
                    job.end(f"It reached this server's limit of {rules.seconds:g} seconds.")
                elif job.wish == work.doing == "run" and work.is_crowded and now > work.breaks_at:
                    job.wish, job.on_a_break = "pause", True

    def _next(self) -> tuple[Work, Wish] | None:
        """A job's wish comes before anyone's step."""
        self._review()
        free = [work for work in self.works if not work.is_taken]
        for work in free:
            for job in work.jobs:
                if job.wish != work.doing:
                    return work, job.wish
        busy, is_due = len(self.works) - len(free), self.clock() >= self.pace.free_at
        ready = [
            work
            for work in free
            if work.doing == "run" and busy < work.rules.at_once and (is_due or work.is_new)
        ]
        first = min(ready, key=lambda work: 0 if work.is_new else 1 + work.level, default=None)
        return (first, "run") if first else None

    def turn(self) -> bool:
        """Do the next small thing, if there is any."""
        with self._changed:
            if not (chosen := self._next()):
                return False
            work, wish = chosen
            jobs, work.is_taken = [job for job in work.jobs if job.wish == wish], True
            is_alone, is_stepping = len(jobs) == len(work.jobs), wish == work.doing
            if is_alone and wish != "run":
                work.doing = None  # so that nobody joins it
        taken = [work]
        try:
            if is_stepping:
                self._step(work)
            else:
                if not is_alone:
                    taken.append(work := self._split(work, jobs))
                self._grant(work, wish)
            if all(run.is_over for run in work.runs):
                self._end(work)
        except Exception as error:  # a thread has nobody to raise to
            for job in work.jobs:
                job.ending = f"Training failed: {error}"
            self._close(work)
        with self._changed:
            for each in taken:
                each.is_taken = False
            self._changed.notify_all()
        return True

    def _split(self, shared: Work, jobs: Sequence[Job]) -> Work:
        """These jobs go their own way, with a copy of the work."""
        size = sum(WORKING_COPIES * run.model_bytes for run in shared.runs)
        self.thin(is_full := lambda: self.nbytes() + size > shared.rules.memory_bytes)
        if is_full():
            for job in jobs:
                job.end("It was stopped, as the server has no memory left to hold it for you.")
        runs = [run.forked() for run in shared.runs]
        own = replace(shared, runs=runs, doing=None, is_taken=True, jobs=[])
        with self._changed:
            for job in jobs:
                job.follow(own)
            self._add(own)
        return own

    def _grant(self, work: Work, wish: Wish) -> None:
        if wish == "stop":
            self._end(work)
            return
        work.report(work.runs if wish != "step" else [it for it in work.runs if not it.reports])
        if wish == "step":
            opened = [run.step(opened=True) for run in work.runs if not run.is_over]
            for job in work.jobs:
                job.opened = opened[0] if opened else job.opened
            work.report(work.runs)
        if wish != "run":
            work.hand_over(resting=True)
        with self._changed:
            if wish == "run":
                self._begin(work)
            elif not all(run.is_over for run in work.runs):
                work.doing = "pause"
                for job in work.jobs:
                    job.state, job.wish = "paused", "pause" if job.wish == wish else job.wish

    def _step(self, work: Work) -> None:
        rules, began, device = work.rules, self.clock(), work.runs[0].trainer.device
        spent_before = time.process_time()
        patience = time.monotonic() + (NEWCOMERS_PATIENCE if work.is_new else PATIENCE)
        while rules.should_yield() and time.monotonic() < patience:
            time.sleep(0.005)
        started = self.meter(device)
        work.report([run for run in work.runs if not run.reports])
        before, going = self.meter(device), [run for run in work.runs if not run.is_over]
        for run in going:
            run.step()
        stepping = self.meter(device) - before
        if due := [run for run in going if run.reports and run.report_is_due]:
            work.report(due)
            work.hand_over(resting=False)
            self.thin(lambda: self.nbytes() > rules.memory_bytes / 2)
        cost = self.meter(device) - started
        with self._changed:
            trust = 1 / min(work.steps + (20 if work.expected else 0), 100) if work.steps else 0
            work.step_cost += trust * (stepping - work.step_cost)
            work.cost += cost
            work.level += cost / len(work.jobs)
            self.pace.compare(stepping, work.expected)
            self.pace.charge(cost, time.process_time() - spent_before, began, self.clock(), rules)
            for job in work.jobs:
                job.state = "running"

    def _end(self, work: Work) -> None:
        with self._changed:
            work.doing = None
        work.report(work.runs)
        work.hand_over(resting=True)
        for run in work.runs:
            run.retire()
        self._close(work)

    def _close(self, work: Work) -> None:
        with self._changed:
            self.works = [other for other in self.works if other is not work]
            for job in work.jobs:
                job.state = "ended"
            work.doing, work.jobs = "stop", []
