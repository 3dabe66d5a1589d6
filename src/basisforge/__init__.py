"""Turn experience into a small policy that a person can follow, and say how good it is.

Start with `fit`, `evaluate` and `predict`. The public names are listed in `__init__.pyi`, and load
on first use, which keeps the command line and the Snakefile quick to start.
"""

import lazy_loader
import wrapt

from basisforge.domains.catalogue import register_environments

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

wrapt.register_post_import_hook(register_environments, "gymnasium")
