"""The pages and forms, one module for each subject.

To add a page, write a function that takes a `PageRequest`, and decorate it with its module's
`routes`. Put its query in `footwatch_care.store`, and its template in `web/templates`. A new
module must also be listed in `web/app.py`.
"""
