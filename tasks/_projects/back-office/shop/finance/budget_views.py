def budget_heading(budget):
    return f"Budget {budget.id}: {budget.name}"


def budgets_by_priority(budgets):
    return sorted(budgets, key=lambda item: item.priority)
