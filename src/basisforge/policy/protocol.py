"""What a policy is."""

from collections.abc import Callable
from os import PathLike
from typing import Any, Protocol, runtime_checkable

from basisforge.foundation.arrays import Array
from basisforge.transitions.frames import Observations
from basisforge.transitions.names import action_value
from basisforge.transitions.schema import Schema


@runtime_checkable
class Policy(Protocol):
    """Whatever chooses actions. Rollouts, estimators and the report ask no more of one.

    Wherever a policy is an argument, the path of a policy file serves too, and so does a function
    of one observation by column names. A class of your own gives `schema` and `choose`, and gets
    `act` by deriving from this one.

    Example:
        >>> policy = basisforge.fit("data/clinic.csv", gamma=0.95, learner="lspi").policy
        >>> isinstance(policy, basisforge.Policy)
        True
        >>> policy.act({"ward": "icu", "fever": 39.4, "creatinine": 0.9}, legal={"low"})
        'low'
    """

    schema: Schema
    """The columns that it looks at, and its actions' labels."""

    def choose(self, observations: Observations, legal: Array | None = None) -> Array:
        """Return an action's index for each encoded row, among its (rows, actions) legal flags."""

    def act(self, observation: Any, legal: Any = None, mask: Any = None) -> Any:
        """Return the label of the action to take.

        Args:
            observation: values by column name, as in a dict, a pandas Series, a named tuple or a
                table of one row. A plain list or array goes by column order.
            legal: the labels that may be chosen. A mask serves too, where it cannot be labels.
            mask: a 0 or 1 for each action, such as Gymnasium's `info["action_mask"]`. An
                `action_mask` in the observation binds too.
        """
        label = self.schema.actions[self.choose(*one_row(self, observation, legal, mask))[0]]
        return action_value(label, self.schema.axes)


def one_row(policy: Policy, observation: Any, legal: Any, mask: Any) -> tuple[Array, Array]:
    """Return the arguments of `choose` for those of `act`, read as the policy's log was."""
    encoded = policy.schema.encode(observation, **getattr(policy, "spelling", {}))
    return encoded[None], policy.schema.mask(legal, mask, observation)[None]


Function = Callable[..., Any]
PolicyLike = Policy | Function | str | PathLike[str]
