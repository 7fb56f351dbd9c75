"""All that happens in a fit. A method takes images and k, and gives stages and a report of what it chose."""

from typing import Any, NamedTuple

from farcut.stages.classifier import Classifier
from farcut.stages.regions import ConnectedComponents, Scene


class Fitted(NamedTuple):
    classifier: Classifier
    report: dict[str, Any]
    find_regions: ConnectedComponents | Scene = ConnectedComponents()
