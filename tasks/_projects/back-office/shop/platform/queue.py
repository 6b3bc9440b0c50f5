from dataclasses import dataclass


@dataclass
class Queue:
    id: int
    name: str
    priority: int
    archived: bool = False
