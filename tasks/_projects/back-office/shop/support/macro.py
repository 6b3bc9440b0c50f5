from dataclasses import dataclass


@dataclass
class Macro:
    id: int
    name: str
    reference: str
    archived: bool = False
