def find_loan(loans, loan_id):
    return next((item for item in loans if item.id == loan_id), None)


def flagged_loans(loans):
    return [item for item in loans if item.flagged]
