"""Refusing, or warning of, a single-valued flag that is given several values."""

from typing import Any

from lautum.cli.shared.help import Command
from lautum.cli.shared.terminal import tell
from lautum.support.errors import InputError, listed
from lautum.support.findings import Finding
from lautum.support.names import fold

_WHAT_TO_FIT = ("--label", "--domain", "--target-domain")


class CheckedCommand(Command):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, list(args))
        for flag, values in self._single_flags(ctx, args).items():
            if flag in _WHAT_TO_FIT:
                if len(set(map(fold, values))) > 1:
                    raise InputError(
                        f"{flag} takes one value, but was given {listed(values)}. "
                        "Run the command once for each."
                    )
            elif len(set(values)) > 1:
                text = f"{flag} takes one value, but was given {listed(values)}. The last is used."
                tell([Finding("repeated flag", text)])
        return rest

    def _single_flags(self, ctx: Any, args: list[str]) -> dict[str, list[str]]:
        """Return {flag: all the values given to it} for the flags that take one value."""
        parser = self.make_parser(ctx)
        flags = []
        for option in self.get_params(ctx):
            if not (getattr(option, "is_flag", True) or option.multiple):
                flags.append(option.opts[0])
                parser.add_option(obj=option, opts=option.opts, dest=flags[-1], action="append")
        given = parser.parse_args(list(args))[0]
        return {flag: given[flag] for flag in flags if flag in given}
