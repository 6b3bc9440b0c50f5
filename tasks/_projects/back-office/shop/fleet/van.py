from dataclasses import dataclass


@dataclass
class Van:
    id: int
    name: str
    priority: int
    closed: bool = False
