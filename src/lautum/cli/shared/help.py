"""Help that reads as it is typed: `--json` and `MODEL`, not `--json <bool>` and `{MODEL}`."""

from typing import Any

from typer.core import TyperCommand


def without_flag_types(parameters: list[Any]) -> list[Any]:
    """Return the parameters, changed in place so that help shows no type after a boolean flag."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return without_flag_types(super().get_params(ctx))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = super().collect_usage_pieces(ctx)
        return [piece.replace("{", "").replace("}", "") for piece in pieces]
