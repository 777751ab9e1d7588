"""Care's tables and queries.

Each page's queries are in the module that is named for it: `worklist`, `ready_lists`,
`patient_page`, `clinic` and `audit`. A function that takes a connection runs in its caller's
transaction.
"""
