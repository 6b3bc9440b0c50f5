from dataclasses import dataclass


@dataclass
class Avatar:
    id: int
    name: str
    reference: str
    archived: bool = False
