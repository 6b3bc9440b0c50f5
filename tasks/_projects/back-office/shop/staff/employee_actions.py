from dataclasses import replace


def mark_employee_flagged(employee):
    return replace(employee, flagged=True)


def rename_employee(employee, name):
    return replace(employee, name=name.strip())
