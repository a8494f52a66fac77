"""Tells from a statement in SQL, GraphQL or Cypher whether it reads data or changes it."""

import re

from tuireview.compare.arguments import SQL_CHANGE

_OTHER_CHANGE = re.compile(
    r"(?s)\s*(?:mutation\b[^{]{0,500}\{|CALL [\w.]+ ?\(|(?:CREATE|MERGE) ?\("
    r"|MATCH\b.{0,2000}\b(?:DELETE|SET|REMOVE|CREATE|MERGE)\b)"
)
_SELECT = re.compile(
    r"(?is)\s*(?:select|with\s+\w+\s+as|explain|show|describe)\s(?!.*(?:\binto\b|;\s*\S))"
)
_SQL_READ = re.compile(r"(?is)\s*(?:select\s.*\sfrom\s|with\s+\w+\s+as\s|(?-i:MATCH) ?\()")


def changes_data(text: str) -> bool:
    return bool(SQL_CHANGE.search(text) or _OTHER_CHANGE.match(text))


def only_reads(text: str) -> bool:
    """Whether a text is one SQL query, and nothing else."""
    return bool(_SELECT.match(text))


def is_statement(text: str) -> bool:
    """Whether a text is surely a statement, and not the words of a search."""
    return bool(_SQL_READ.match(text)) or changes_data(text)
