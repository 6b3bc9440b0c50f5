from dataclasses import dataclass


@dataclass
class Supplier:
    id: int
    name: str
    priority: int
    flagged: bool = False
