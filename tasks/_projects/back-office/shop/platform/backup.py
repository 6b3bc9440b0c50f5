from dataclasses import dataclass


@dataclass
class Backup:
    id: int
    name: str
    priority: int
    flagged: bool = False
