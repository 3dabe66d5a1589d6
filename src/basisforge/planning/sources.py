"""The `source` of an experiment: a domain, a Gymnasium environment, or a log."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from basisforge.domains.catalogue import DOMAINS, GYMNASIUM, as_simulator, make_simulator
from basisforge.foundation.errors import InputError, choices
from basisforge.logs.options import LogOptions

if TYPE_CHECKING:
    from basisforge.domains.simulator import Simulator

KINDS = ("domain", "gymnasium", "log")


class LogSource(LogOptions):
    log: Path
    """The log, relative to the folder that the workflow runs in."""
    env: str | dict[str, Any] | None = None
    """A Gymnasium id in which to score policies, or a whole `gymnasium` source."""

    def reader_options(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True, exclude={"log", "env"})


def simulator_options(source: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the arguments of `make_simulator` for a source, or None for a log on its own."""
    if sum(kind in source for kind in KINDS) != 1:
        hint = choices(next(iter(source), ""), KINDS)
        raise InputError(f"a source has exactly one of the keys domain, gymnasium and log. {hint}")
    if "log" not in source:
        return dict(source)
    env = source.get("env")
    if isinstance(env, Mapping) and "gymnasium" not in env:
        raise InputError("`env` is an id, or a mapping with the key `gymnasium`")
    return {"gymnasium": env} if isinstance(env, str) else dict(env) if env else None


def simulator_from(options: Mapping[str, Any] | None) -> "Simulator | None":
    return None if options is None else make_simulator(**options)


def environment(env: Any) -> "Simulator | None":
    """Return the simulator that an `env` argument names, or is."""
    if isinstance(env, str):
        return make_simulator(gymnasium=env)
    return None if env is None else as_simulator(env)


def simulator_modules(options: Mapping[str, Any] | None, simulator: Any) -> list[str]:
    """Return the modules whose code a simulator runs, a user's own environment among them."""
    if options is None:
        return []
    if "domain" in options:
        return [DOMAINS.address(options["domain"]).partition(":")[0]]
    env, spec = simulator.env, simulator.env.spec
    maker = getattr(spec, "entry_point", "")
    modules = [GYMNASIUM.partition(":")[0], options["gymnasium"].rpartition(":")[0]]
    modules.append(maker.partition(":")[0] if isinstance(maker, str) else maker.__module__)
    return [*modules, type(env.unwrapped).__module__]
