from dataclasses import replace


def mark_payslip_approved(payslip):
    return replace(payslip, approved=True)


def rename_payslip(payslip, name):
    return replace(payslip, name=name.strip())
