from dataclasses import dataclass


@dataclass
class Campaign:
    id: int
    name: str
    revision: int
    closed: bool = False
