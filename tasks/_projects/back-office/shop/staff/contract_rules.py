MAX_NAME_LENGTH = 32


def validate_contract(contract):
    if not 0 < len(contract.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad contract name")
