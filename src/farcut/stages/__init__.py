"""The steps that label an image, as plain data: prepare, encode, look up, smooth, decide, and find regions.

A stage stores every number that it depends on, and draws no random number. Its defaults are for new fits.
"""
