from dataclasses import dataclass


@dataclass
class Forklift:
    id: int
    name: str
    reference: str
    archived: bool = False
