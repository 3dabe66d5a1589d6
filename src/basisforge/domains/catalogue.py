"""The table of domains. It imports none of them."""

from typing import TYPE_CHECKING, Any

from basisforge.foundation.catalogue import Catalogue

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


def make_simulator(domain: str | None = None, **options: Any) -> "Simulator":
    """Make a simulator of a built-in domain, of your own, or of a Gymnasium environment.

    Args:
        domain: maze, blocksworld, pendulum, pendulum-pixels, blackjack-digits, or `module:Class`.
        options: the domain's own. Or, with no domain, `gymnasium="CartPole-v1"` and its options.

    Returns:
        A simulator for `collect`, `simulate` and a learner's `fit`.

    Example:
        >>> basisforge.make_simulator(gymnasium="CartPole-v1").horizon
        500
    """
    return DOMAINS.load(domain or GYMNASIUM)(**options)


def register_environments(gymnasium: Any) -> None:
    """Register each domain under its class's name, as in `basisforge/Maze-v0`."""
    for domain, address in DOMAINS.entries.items():
        name = f"basisforge/{address.partition(':')[2]}-v0"
        gymnasium.register(
            name, "basisforge.domains.to_gymnasium:DomainEnv", kwargs={"domain": domain}
        )
