"""The choices that shape a fit, once they have been checked."""

from dataclasses import dataclass

STRATEGIES = ("target_only", "weighted", "two_stage", "fine_tune")


@dataclass(frozen=True)
class Settings:
    strategies: tuple[str, ...] = STRATEGIES
    source_weight: float | None = None
    level: float = 0.9
    seed: int = 0
    threads: int = 1
    verbose: bool = False
