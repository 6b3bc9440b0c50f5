from dataclasses import dataclass


@dataclass
class Ticket:
    id: int
    name: str
    revision: int
    archived: bool = False
