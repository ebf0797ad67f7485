"""The reference page of the command, from the texts of its `--help`."""

import html
import inspect
import re

import typer

from lautum.cli import app


def command_page():
    """Return the Markdown of the command's reference page."""
    group = typer.main.get_command(app)
    root = group.context_class(group, info_name="lautum")
    parts = ["# The command", *described(group, root)]
    for name in group.list_commands(root):
        command = group.get_command(root, name)
        if not command.hidden:
            context = command.context_class(command, info_name=name, parent=root)
            parts += [f"## lautum {name}", *described(command, context)]
    return "\n\n".join(parts) + "\n"


def described(command, context):
    """Return the Markdown blocks for one command: its usage, help, flags and examples."""
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    parts = [f"```text\n{usage}\n```", *paragraphs(command.help)]
    panels = {}
    for parameter in command.get_params(context):
        record = parameter.get_help_record(context)
        if record and parameter.name != "help":
            kind = "Arguments" if parameter.param_type_name == "argument" else "Options"
            panels.setdefault(getattr(parameter, "rich_help_panel", None) or kind, []).append(
                record
            )
    for title, records in panels.items():
        rows = (f"| `{flag.strip()}` | {as_markdown(text)} |" for flag, text in records)
        parts.append("\n".join([f"| {title} | |", "|---|---|", *rows]))
    return parts + paragraphs(command.epilog)


def paragraphs(text):
    """Return a help text's paragraphs as Markdown, with examples as code."""
    return [
        f"```text\n{part}\n```" if is_example(part) else as_markdown(part)
        for part in inspect.cleandoc(text or "").split("\n\n")
        if part
    ]


def is_example(paragraph):
    return bool(re.match(r"([\w ]+: +)?lautum ", paragraph))


def as_markdown(text):
    """Return plain text as Markdown, with its flags as code and nothing else taken for markup."""
    text = re.sub(r"(?<!\\)([][*|])", r"\\\1", html.escape(" ".join(text.split()), quote=False))
    return re.sub(r"(?<![\w`])--\w[\w-]*", r"`\g<0>`", text)
