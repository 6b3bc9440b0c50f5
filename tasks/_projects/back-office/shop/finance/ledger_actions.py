from dataclasses import replace


def mark_ledger_archived(ledger):
    return replace(ledger, archived=True)


def rename_ledger(ledger, name):
    return replace(ledger, name=name.strip())
