from dataclasses import dataclass


@dataclass
class Sample:
    id: int
    name: str
    priority: int
    archived: bool = False
