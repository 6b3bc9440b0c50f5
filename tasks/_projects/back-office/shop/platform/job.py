from dataclasses import dataclass


@dataclass
class Job:
    id: int
    name: str
    priority: int
    flagged: bool = False
