from dataclasses import dataclass


@dataclass
class Ledger:
    id: int
    name: str
    priority: int
    archived: bool = False
