from dataclasses import dataclass


@dataclass
class Holiday:
    id: int
    name: str
    region: str
    flagged: bool = False
