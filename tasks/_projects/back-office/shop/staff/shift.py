from dataclasses import dataclass


@dataclass
class Shift:
    id: int
    name: str
    priority: int
    flagged: bool = False
