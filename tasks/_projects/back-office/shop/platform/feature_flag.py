from dataclasses import dataclass


@dataclass
class FeatureFlag:
    id: int
    name: str
    revision: int
    closed: bool = False
