"""The table of domains. It imports none of them."""

from typing import TYPE_CHECKING, Any

from basisforge.foundation.catalogue import Catalogue
from basisforge.foundation.errors import InputError

if TYPE_CHECKING:
    from basisforge.domains.simulator import Simulator

DOMAINS = Catalogue(
    "domain",
    {
        "maze": "basisforge.domains.maze:Maze",
        "blocksworld": "basisforge.domains.blocksworld:BlocksWorld",
        "pendulum": "basisforge.domains.pendulum:Pendulum",
        "pendulum-pixels": "basisforge.domains.pendulum_pixels:PendulumPixels",
        "blackjack-digits": "basisforge.domains.blackjack:BlackjackDigits",
    },
)
GYMNASIUM = "basisforge.domains.from_gymnasium:GymnasiumSimulator"
_GIVEN = "basisforge.domains.from_gymnasium:GivenEnvironment"


def make_simulator(domain: str | None = None, **options: Any) -> "Simulator":
    """Make a simulator of a built-in domain, of your own, or of a Gymnasium environment.

    Args:
        domain: maze, blocksworld, pendulum, pendulum-pixels, blackjack-digits, or `module:Class`.
        options: the domain's own. Or, with no domain, `gymnasium="CartPole-v1"` and its options,
            or an environment object in place of the id.

    Returns:
        A simulator for `collect`, `simulate` and a learner's `fit`.

    Example:
        >>> basisforge.make_simulator(gymnasium="CartPole-v1").horizon
        500
    """
    if hasattr(env := options.get("gymnasium"), "step"):
        name = getattr(env.spec, "id", type(env.unwrapped).__name__)  # type: ignore[union-attr]
        return DOMAINS.load(_GIVEN)(**options | {"gymnasium": name, "made": env})
    return DOMAINS.load(domain or GYMNASIUM)(**options)


def as_simulator(given: Any) -> "Simulator":
    """Return a simulator as it is, and one for a Gymnasium environment."""
    import gymnasium

    from basisforge.domains.simulator import Simulator

    if isinstance(given, gymnasium.Env):
        return make_simulator(gymnasium=given)
    if not isinstance(given, Simulator):
        raise InputError(
            "a simulator comes from `make_simulator` or is a Gymnasium environment, and is no "
            f"{type(given).__name__}"
        )
    return given


def register_environments(gymnasium: Any) -> None:
    """Register each domain under its class's name, as in `basisforge/Maze-v0`."""
    for domain, address in DOMAINS.entries.items():
        name = f"basisforge/{address.partition(':')[2]}-v0"
        gymnasium.register(
            name, "basisforge.domains.to_gymnasium:DomainEnv", kwargs={"domain": domain}
        )
