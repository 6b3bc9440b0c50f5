from dataclasses import dataclass


@dataclass
class Agent:
    id: int
    name: str
    revision: int
    closed: bool = False
