from dataclasses import dataclass


@dataclass
class Employee:
    id: int
    name: str
    revision: int
    flagged: bool = False
