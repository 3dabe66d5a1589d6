"""Opening a policy file or a card."""

from os import PathLike
from pathlib import Path

import h5py

from basisforge.foundation.settings import located
from basisforge.policy.card_file import read_card_file
from basisforge.policy.learned import LearnedPolicy
from basisforge.policy.policy_file import read_policy_file


def load_policy(path: str | PathLike[str]) -> LearnedPolicy:
    """Open a policy file of any release, or a card's text. Nothing in either is ever run.

    Args:
        path: a `policy.h5` that `fit`, the workflow or `save` wrote, or a `card.txt`.

    Returns:
        The policy.

    Example:
        >>> basisforge.fit("data/clinic.csv", learner="lspi").save("clinic")
        >>> basisforge.load_policy("clinic/policy.h5").method
        'lspi'
    """
    path = Path(path)
    if path.is_file() and path.suffix not in (".h5", ".hdf5") and not h5py.is_hdf5(path):
        with located(str(path)):
            return read_card_file(path)
    return read_policy_file(path)
