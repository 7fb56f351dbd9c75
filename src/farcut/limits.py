"""The stated limits. Each is checked before the memory that it guards is taken."""

MAX_CLASSES = 255
MAX_CHANNELS = 1024
MAX_PIXELS = 2**38
MAX_WORDS = 4096
"""This counts the words of all the dictionaries of a method."""
MAX_FEATURE_LENGTH = 4096
"""This bounds the pixels of a patch times the channels."""
MAX_EXACT_VALUES = 2**26
"""A whole-image solve holds pixels × (classes, at least 6, + word maps) values, of about 130 bytes each."""
MAX_FILE_VALUES = 2**32
"""This bounds the pixels times the channels of a file that is read whole."""
MAX_SMOOTHING = 31
"""So many frames may vote."""
MAX_MODEL_BYTES = 2**30
