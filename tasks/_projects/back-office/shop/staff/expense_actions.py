from dataclasses import replace


def mark_expense_flagged(expense):
    return replace(expense, flagged=True)


def rename_expense(expense, name):
    return replace(expense, name=name.strip())
