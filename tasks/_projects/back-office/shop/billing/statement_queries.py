def find_statement(statements, statement_id):
    return next((item for item in statements if item.id == statement_id), None)


def archived_statements(statements):
    return [item for item in statements if item.archived]
