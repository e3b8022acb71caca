"""The outcome of each case, and the summary that the scripts print."""

from collections import Counter
from dataclasses import dataclass, field

# From best to worst. The last two fail a suite; the middle ones only lower its score.
KINDS = ("exact", "partial", "unsupported", "error", "wrong")
FAILURES = ("error", "wrong")


@dataclass(frozen=True)
class Verdict:
    kind: str
    detail: str = ""


EXACT = Verdict("exact")


def worst(verdicts: list[Verdict]) -> Verdict:
    """The first of the worst kind."""
    return max(verdicts, key=lambda verdict: KINDS.index(verdict.kind), default=EXACT)


@dataclass
class Tally:
    title: str
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    @property
    def exact_percent(self) -> float:
        return 100 * sum(verdict.kind == "exact" for verdict in self.verdicts.values()) / max(len(self.verdicts), 1)

    def lines(self, kinds: tuple[str, ...] = FAILURES) -> list[str]:
        return [f"{v.kind:11} {name}: {v.detail}" for name, v in self.verdicts.items() if v.kind in kinds]

    def summary(self) -> str:
        counts = Counter(verdict.kind for verdict in self.verdicts.values())
        parts = ", ".join(f"{counts[kind]} {kind}" for kind in KINDS)
        return f"{self.title}: {len(self.verdicts)} cases, {self.exact_percent:.2f}% exact ({parts})"

    def report(self, failures_only: bool) -> int:
        """Print the cases that fall short and the summary; return an exit status."""
        print(*self.lines(FAILURES if failures_only else KINDS[1:]), self.summary(), sep="\n")
        return int(bool(self.lines()) or not self.verdicts)
