"""The choices that shape a fit, once they have been checked."""

from dataclasses import dataclass

STRATEGIES = ("target_only", "weighted", "two_stage", "fine_tune")  # that are used unless told
SOURCE_ONLY = "source_only"


@dataclass(frozen=True)
class Settings:
    """The user's options for one fit."""

    strategies: tuple[str, ...] = STRATEGIES
    source_weight: float | None = None
    threshold: float | None = None
    confidence_level: float = 0.9
    seed: int = 0
    threads: int = 1
    verbose: bool = False
    tries_every_source: bool = True  # alone; or only those that suit the target best and worst

    @property
    def fitted(self) -> tuple[str, ...]:
        """Return the strategies to fit. `source_only` alone is compared with the default ones."""
        return STRATEGIES if self.strategies == (SOURCE_ONLY,) else self.strategies
