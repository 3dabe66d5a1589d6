"""Write the configuration page, the config's JSON schema and the library's reference."""

import inspect
import json
import textwrap
from pathlib import Path

import basisforge
from basisforge.domains.catalogue import DOMAINS, GYMNASIUM
from basisforge.learners.base import Learner
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.config import Config, Experiment, Figures, OwnPolicy
from basisforge.planning.sources import LogSource
from basisforge.simulation.samples import Samples

ROOT = Path(__file__).parents[1]
HEAD = """# Configuration

This page is generated from the settings models by `docs/generate.py`. `basisforge init` writes a
starter config. An unknown key or a bad value is named before any job starts.
"""
REFERENCE_HEAD = """# Reference

Every public name of `basisforge`, generated from its docstring by `docs/generate.py`. A learner's
options are [the config's](configuration.md#learners). [The library](library.md) has more examples.
"""


def table(model, inherited=None):
    """Return a model's options, without those that it takes unchanged from `inherited`."""
    lines = []
    for name, field in model.model_fields.items():
        base = inherited.model_fields.get(name) if inherited else None
        if base is None or (base.default, base.description) != (field.default, field.description):
            default = "required" if field.is_required() else shown(field.default)
            lines.append(f"| `{name}` | {default} | {' '.join(field.description.split())} |")
    return "\n".join(["| Option | Default | Meaning |", "| --- | --- | --- |", *lines, ""])


def shown(value):
    text = json.dumps(value, default=str).replace('"', "")
    return (
        ""
        if value in (None, [], {}) or isinstance(value, Figures) or len(text) > 30
        else f"`{text}`"
    )


def page():
    parts = [
        HEAD,
        table(Config),
        "### figures\n",
        table(Figures),
        "## An experiment\n",
        table(Experiment),
    ]
    parts += ["### samples\n", table(Samples), "### A method that is your own policy\n"]
    parts += [table(OwnPolicy), "## Sources\n"]
    for name in DOMAINS.entries:
        parts += [f"### domain: {name}\n", table(DOMAINS.load(name))]
    parts += ["### gymnasium\n", table(DOMAINS.load(GYMNASIUM)), "### log\n", table(LogSource)]
    parts += [
        "## Learners\n",
        "Every learner takes these options, except as said below.\n",
        table(Learner),
    ]
    for name in LEARNERS.entries:
        kind = LEARNERS.load(name)
        parts += [f"### learner: {name}\n", table(kind, Learner)]
        if kind.unused:
            parts += [f"It takes no {', '.join(f'`{option}`' for option in kind.unused)}.\n"]
    return "\n".join(parts)


def reference():
    """Return the library's page, from the docstring of each public name."""
    parts = [REFERENCE_HEAD]
    for name in sorted(basisforge.__all__, key=str.lower):
        item = getattr(basisforge, name)
        if item.__doc__ and callable(item):
            call = "" if inspect.isclass(item) else f"{name}{untyped(inspect.signature(item))}"
            text = inspect.getdoc(item).partition("\nOptions:")[0].strip()
            summary, _, rest = text.partition("\n")
            parts += [f"## {name}\n", f"{summary}\n"]
            body = "\n\n".join(filter(None, [call, rest.strip(), *methods(name, item)]))
            parts += [f"```text\n{body}\n```\n"] if body else []
    return "\n".join(parts)


def methods(name, item):
    """Yield those of a class's methods that users call."""
    for method in ("fit", "act", "choose", "save"):
        if inspect.isclass(item) and (text := method in vars(item) and vars(item)[method].__doc__):
            call = str(untyped(inspect.signature(vars(item)[method]))).replace("self, ", "")
            yield f"{name}.{method}{call}\n{textwrap.indent(inspect.cleandoc(text), '    ')}"


def untyped(signature):
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return signature.replace(parameters=bare, return_annotation=signature.empty)


def generated():
    schema = json.dumps(Config.model_json_schema(), indent=1) + "\n"
    return {
        ROOT / "docs/configuration.md": page(),
        ROOT / "docs/reference.md": reference(),
        ROOT / "workflow/schemas/config.schema.json": schema,
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
