"""The promotion gate: how a version comes to hold the `champion` alias."""

from collections.abc import Callable
from typing import Any

from forestock.core.errors import WorkspaceError
from forestock.core.settings.promotion import PromotionSettings
from forestock.training.registry.card import figures, model_card
from forestock.training.registry.contest import Contest
from forestock.training.registry.judging import Judge
from forestock.training.registry.kind import Kind
from forestock.training.registry.registry import Registry
from forestock.training.registry.versions import Decision, Lineage, Outcome, Version


class Gate:
    def __init__(self, registry: Registry, rules: PromotionSettings) -> None:
        self.registry, self.rules = registry, rules

    def submit(self, contest: Contest, recipe: Any, lineage: Lineage) -> Decision:
        """Fit a recipe on all the data, register it, and judge it against the champion."""
        model = contest.fit(recipe)
        version = self.registry.log(contest, recipe, model, lineage)
        return self._decide(version, contest, approved=not self.rules.approval)

    def approve(self, version: Version, contest: Callable[[Kind], Contest]) -> Decision:
        """Promote a version. Unless it has just beaten today's champion, it is judged again."""
        with self.registry.lock:
            earlier, champion = version.decision, self._champion_number(version.kind)
            if champion == version.number:
                self.registry.withdraw("challenger", version)  # A killed promotion leaves it.
                return Decision(version.kind, champion, Outcome.PROMOTED, ("It was already.",))
            if earlier.outcome is Outcome.AWAITING_APPROVAL and earlier.against == champion:
                self.registry.verify(version)
                return self._settle(version, Outcome.PROMOTED, (*earlier.reasons, "Approved."))
        return self._decide(version, contest(version.kind), approved=True)

    def force(self, version: Version) -> Decision:
        """Promote a version whatever the comparisons say. It must still work."""
        self.registry.verify(version)
        with self.registry.lock:
            reasons = ("Promoted by hand, without the gate.", *version.decision.reasons)
            return self._settle(version, Outcome.PROMOTED, reasons)

    def roll_back(self, kind: Kind) -> Version:
        """Make the previous champion the champion again, and return it."""
        with self.registry.lock:
            succession = self.registry.succession(kind)
            if len(succession) < 2:
                raise WorkspaceError(f"There is no earlier {kind} champion to go back to.")
            previous, current = (self.registry.version(kind, number) for number in succession[-2:])
            self.registry.verify(previous)
            why = f"Rolled back to version {previous.number}."
            reasons = tuple(dict.fromkeys([why, *current.decision.reasons]))
            self.registry.record(
                Decision(kind, current.number, Outcome.ROLLED_BACK, reasons, previous.number)
            )
            self.registry.withdraw("challenger", current)
            self.registry.reinstate(previous, succession[:-2])
            return previous

    def _decide(self, version: Version, contest: Contest, approved: bool) -> Decision:
        """Judging is slow and takes no lock. If the champion changes meanwhile, it starts over."""
        judge = Judge(self.registry, contest, self.rules)
        while True:
            champion = self.registry.champion(version.kind)
            verdict = judge.verdict(version, champion)
            with self.registry.lock:
                if self._champion_number(version.kind) != (champion and champion.number):
                    continue
                trial = verdict.trials.get("this")
                card = model_card(version, contest.describe(), verdict)
                self.registry.document(version, card, figures(trial) if trial else {})
                if not verdict.passed:
                    outcome = Outcome.REFUSED
                elif approved or (verdict.first and contest.indispensable):
                    outcome = Outcome.PROMOTED
                else:
                    outcome = Outcome.AWAITING_APPROVAL
                return self._settle(version, outcome, verdict.reasons)

    def _settle(self, version: Version, outcome: Outcome, reasons: tuple[str, ...]) -> Decision:
        kind = version.kind
        decision = Decision(kind, version.number, outcome, reasons, self._champion_number(kind))
        self.registry.record(decision)
        if outcome is Outcome.PROMOTED:
            earlier = [each for each in self.registry.succession(kind) if each != version.number]
            self.registry.crown(version, earlier)
        elif outcome is Outcome.AWAITING_APPROVAL:
            self.registry.point("challenger", version)
        else:
            self.registry.withdraw("challenger", version)
        return decision

    def _champion_number(self, kind: Kind) -> int | None:
        return self.registry.aliases(kind).get("champion")
