from dataclasses import replace


def mark_customs_form_flagged(customs_form):
    return replace(customs_form, flagged=True)


def rename_customs_form(customs_form, name):
    return replace(customs_form, name=name.strip())
