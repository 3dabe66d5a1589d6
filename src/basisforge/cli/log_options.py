"""The options about reading a log, which several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from typer import Option

from basisforge.foundation.errors import InputError

Many = list[str] | None


def pairs(items: Iterable[str] | None, option: str, last: bool = False) -> dict[str, str]:
    """Split each NAME=VALUE, at its first equals sign or its last."""
    split = [(item.rpartition if last else item.partition)("=") for item in items or ()]
    if not all(sign for _, sign, _ in split):
        raise InputError(f"{option} takes NAME=VALUE")
    names = [name for name, _, _ in split]
    for twice in (name for name in names if names.count(name) > 1):
        raise InputError(f"{option} gives {twice!r} twice")
    return {name: value for name, _, value in split}


def yaml_values(given: dict[str, str]) -> dict[str, Any]:
    """Read each value as a config would have it."""
    import yaml

    try:
        return {name: yaml.safe_load(text) for name, text in given.items()}
    except yaml.YAMLError as error:
        raise InputError(f"--set: {error}") from None


def _log_options(
    column: Annotated[
        Many,
        Option(
            metavar="ROLE=NAME",
            help="The column for a role, as in action=dose. Roles: action, reward, episode, step, "
            "terminated, truncated, action_probability, legal_actions, person, time.",
        ),
    ] = None,
    observation: Annotated[Many, Option(metavar="NAME", help="Observe only these columns.")] = None,
    ignore: Annotated[Many, Option(metavar="NAME", help="Leave a column out.")] = None,
    adjust: Annotated[
        Many, Option(metavar="NAME", help="Adjust for a column, and hide it from the policy.")
    ] = None,
    categorical: Annotated[Many, Option(metavar="NAME", help="Take a column as labels.")] = None,
    cuts: Annotated[Many, Option(metavar="NAME=A,B", help="Your own cut points.")] = None,
    trust: Annotated[Many, Option(metavar="NAME", help="Take a doubted column as it is.")] = None,
    one_step: Annotated[
        bool, Option("--one-step", help="Each row is a decision of its own.")
    ] = False,
    history: Annotated[
        int | None, Option(metavar="N", help="Also observe the last N actions and values.")
    ] = None,
    bands: Annotated[
        str | None, Option(metavar="A,B|auto", help="Bands for an action that is an amount.")
    ] = None,
    cost: Annotated[Many, Option(metavar="ACTION=X", help="What an action costs.")] = None,
    future: Annotated[
        float | None, Option(metavar="SHARE", help="Only judge by the latest episodes, as in 0.25.")
    ] = None,
    by: Annotated[str | None, Option(metavar="NAME", help="Give the gain in each group.")] = None,
    missing: Annotated[Many, Option(metavar="X", help="A number that means no value.")] = None,
    blank_reward: Annotated[
        str | None, Option(metavar="zero|skip", help="What a row without a reward means.")
    ] = None,
    blank_action: Annotated[
        str | None, Option(metavar="LABEL|skip", help="What a row without an action means.")
    ] = None,
    ends: Annotated[
        str | None, Option(metavar="terminated|truncated", help="How unflagged episodes ended.")
    ] = None,
    gaps: Annotated[
        str | None,
        Option(metavar="break|ignore", help="Whether a jump in steps means missing rows."),
    ] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None,
    date_format: Annotated[
        str | None, Option(help="How times are spelled, as in %d/%m/%Y.")
    ] = None,
    encoding: Annotated[str | None, Option(help="The text encoding, if not UTF-8.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    min_episodes: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="Store nothing that rests on fewer episodes.  [default: 5]"
        ),
    ] = None,
) -> dict[str, Any]:
    points = {name: text.split(",") for name, text in pairs(cuts, "--cuts", last=True).items()}
    given = {
        "columns": pairs(column, "--column"),
        "observations": observation,
        "ignore": ignore,
        "adjust": adjust,
        "categorical": categorical,
        "cuts": points,
        "trust": trust,
        "one_step": one_step,
        "history": history,
        "bands": bands and (bands if bands.lower() == "auto" else bands.split(",")),
        "costs": pairs(cost, "--cost", last=True),
        "future": future,
        "by": by,
        "missing": missing,
        "blank_reward": blank_reward,
        "blank_action": blank_action,
        "ends": ends,
        "gaps": gaps,
        "decimal": decimal,
        "date_format": date_format,
        "encoding": encoding,
        "sheet": sheet,
        "min_episodes": min_episodes,
    }
    return {name: value for name, value in given.items() if value}


def reads_a_log(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, gathered into its first argument."""
    shared = inspect.signature(_log_options).parameters
    signature = inspect.signature(command)

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        command(_log_options(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*list(signature.parameters.values())[1:], *shared.values()]
    gathering.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering
