from dataclasses import dataclass


@dataclass
class CustomsForm:
    id: int
    name: str
    revision: int
    flagged: bool = False
