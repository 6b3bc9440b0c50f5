from dataclasses import dataclass


@dataclass
class Crate:
    id: int
    name: str
    reference: str
    archived: bool = False
