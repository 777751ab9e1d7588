"""IN, for a list of any length. The list is one JSON value, so the query is parsed only once."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from footwatch.store.prepared import as_json


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _in_sql(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"({column} IN (SELECT value FROM json_each({values})))"
    kind = element.clauses.clauses[0].type.compile(compiler.dialect)
    return f"({column} = ANY(ARRAY(SELECT json_array_elements_text({values}::json)::{kind})))"


def among(
    column: sa.ColumnElement[Any], values: Iterable[str | int] | sa.BindParameter[Any]
) -> sa.ColumnElement[bool]:
    """In a statement for `prepared.run`, the values may be a named parameter."""
    if isinstance(values, sa.BindParameter):
        return _Among(column, sa.bindparam(values.key, type_=sa.Text))
    return _Among(column, sa.literal(as_json(list(values)), sa.Text))
