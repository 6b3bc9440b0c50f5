from dataclasses import dataclass


@dataclass
class Transfer:
    id: int
    name: str
    priority: int
    archived: bool = False
