from dataclasses import replace


def mark_appraisal_flagged(appraisal):
    return replace(appraisal, flagged=True)


def rename_appraisal(appraisal, name):
    return replace(appraisal, name=name.strip())
