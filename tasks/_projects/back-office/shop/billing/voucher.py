from dataclasses import dataclass


@dataclass
class Voucher:
    id: int
    name: str
    revision: int
    approved: bool = False
