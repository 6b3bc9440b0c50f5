from dataclasses import dataclass


@dataclass
class Banner:
    id: int
    name: str
    priority: int
    flagged: bool = False
