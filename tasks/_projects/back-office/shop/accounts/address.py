from dataclasses import dataclass


@dataclass
class Address:
    id: int
    name: str
    reference: str
    archived: bool = False
