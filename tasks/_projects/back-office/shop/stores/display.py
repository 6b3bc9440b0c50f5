from dataclasses import dataclass


@dataclass
class Display:
    id: int
    name: str
    reference: str
    flagged: bool = False
