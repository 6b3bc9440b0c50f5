from dataclasses import replace


def mark_mandate_approved(mandate):
    return replace(mandate, approved=True)


def rename_mandate(mandate, name):
    return replace(mandate, name=name.strip())
