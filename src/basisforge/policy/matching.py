"""Any policy in the terms of a log or a simulator. Columns are matched by name here."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.catalogue import Catalogue
from basisforge.foundation.errors import InputError
from basisforge.policy.card import Card
from basisforge.policy.card_file import files_beside, read_card
from basisforge.policy.function import FunctionPolicy
from basisforge.policy.loading import load_policy
from basisforge.policy.protocol import Function, Policy, PolicyLike
from basisforge.transitions.frames import Observations
from basisforge.transitions.recoding import Recoding, label_places
from basisforge.transitions.schema import Schema


def names_a_function(given: str) -> bool:
    """Say whether text is `module:function`, and not a file."""
    module, _, name = given.partition(":")
    parts = [*module.split("."), *name.split(".")]
    return all(part.isidentifier() for part in parts) and not Path(given).exists()


def is_card_text(given: str) -> bool:
    return bool(re.search(r"(?im)^\s*(always|otherwise|else)\s*:", given))


def files_of(given: str) -> tuple[list[str], list[Path]]:
    """Return the modules and the files that a policy in a config comes from."""
    if is_card_text(given):
        return [], []
    if names_a_function(given):
        return [given.partition(":")[0]], []
    return [], [Path(given), *files_beside(Path(given))]


def opened(given: PolicyLike) -> Policy | Function:
    """Return the policy in a file or a text, the function at `module:function`, or itself."""
    found: Any = given
    if isinstance(given, str) and is_card_text(given):
        return read_card(given)
    if isinstance(given, str) and names_a_function(given):
        found = Catalogue("policy", {}).load(given)
    elif isinstance(given, str | PathLike):
        if Path(given).suffix == ".py":
            raise InputError(f"{given} is not run. Give the .h5 file, or `module:function`.")
        return load_policy(given)
    if hasattr(found, "schema") and hasattr(found, "choose"):
        return found if isinstance(found, Policy) else _Matched(found, found.schema)
    if not callable(function := getattr(found, "act", found)):
        kind = type(found).__name__
        raise InputError(f"a policy is a Policy, a policy file or a function, not a {kind}")
    return function


def is_bare(policy: object) -> bool:
    """Say whether this is a card from a text alone, which knows only what that text names."""
    return isinstance(policy, Card) and policy.line_numbers is not None


def in_own_terms(given: PolicyLike, schema: Schema) -> Policy:
    """Return a policy with its own schema. A function or a bare card has none, and takes this."""
    policy = opened(given)
    if isinstance(policy, Card) and is_bare(policy):
        return policy.rebound(schema)
    return policy if isinstance(policy, Policy) else FunctionPolicy(policy, schema)


def matched(given: PolicyLike, schema: Schema) -> Policy:
    """Return a policy that takes observations, and gives actions, as `schema` codes them."""
    policy = in_own_terms(given, schema)
    return policy if policy.schema == schema else _Matched(policy, schema)


class _Matched(Policy):
    def __init__(self, policy: Policy, schema: Schema) -> None:
        self.schema, self._policy = schema, policy
        self._recode = Recoding(schema, policy.schema)
        self._places = label_places(policy.schema.actions, schema.actions)

    def choose(self, observations: Observations, legal: Array | None = None) -> Array:
        """Where none of the policy's actions is legal, the first legal one is taken."""
        if legal is None:
            legal = np.ones((len(observations), len(self.schema.actions)), bool)
        own = np.ascontiguousarray(legal[:, self._places] & (self._places >= 0))
        chosen = self._policy.choose(self._recode(observations), own)
        return np.where(own.any(axis=1), self._places[chosen], legal.argmax(axis=1))
