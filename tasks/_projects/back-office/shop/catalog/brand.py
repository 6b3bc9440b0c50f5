from dataclasses import dataclass


@dataclass
class Brand:
    id: int
    name: str
    revision: int
    flagged: bool = False
