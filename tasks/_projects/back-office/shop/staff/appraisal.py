from dataclasses import dataclass


@dataclass
class Appraisal:
    id: int
    name: str
    revision: int
    flagged: bool = False
