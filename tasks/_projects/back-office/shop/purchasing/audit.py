from dataclasses import dataclass


@dataclass
class Audit:
    id: int
    name: str
    reference: str
    archived: bool = False
