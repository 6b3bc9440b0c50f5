from dataclasses import dataclass


@dataclass
class Survey:
    id: int
    name: str
    reference: str
    archived: bool = False
