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
    """Return `make_simulator("maze", noise=0.2)` or `make_simulator(gymnasium="CartPole-v1")`."""
    return DOMAINS.load(domain or GYMNASIUM)(**options)


def register_environments(gymnasium: Any) -> None:
    """Register each domain under its class's name, as in `basisforge/Maze-v0`."""
    for domain, address in DOMAINS.entries.items():
        name = f"basisforge/{address.partition(':')[2]}-v0"
        gymnasium.register(
            name, "basisforge.domains.to_gymnasium:DomainEnv", kwargs={"domain": domain}
        )
