from dataclasses import dataclass


@dataclass
class Subscription:
    id: int
    name: str
    reference: str
    closed: bool = False
