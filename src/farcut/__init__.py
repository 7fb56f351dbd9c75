"""Split images into classes of like colour and texture, with no training data, at full resolution."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use so that `farcut --help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
