"""Tells from a statement in SQL, GraphQL or Cypher whether it reads data or changes it."""

import re

SQL_CHANGE = re.compile(
    r"(?is)(?:^|[;()]|\*/|--[^\n]{0,200}\n)\s{0,200}(?:(?:insert|replace|merge)\s+(?:\w+\s+){0,2}into\s"
    r"|delete\s+from\s|update\s+\S{1,200}\s+(?:\w+\s+){0,2}set\s|truncate\s+(?:table\s|\S+\s*(?:;|$))"
    r"|(?:drop|alter|create)\s+(?:\w+\s+){0,2}(?:table|database|schema|index|view|user|role)\s"
    r"|(?:grant|revoke)\s+(?:all|select|insert|update|delete)\b)"
)
"""Finds an SQL statement that changes data."""
_OTHER_CHANGE = re.compile(
    r"(?s)\s*(?:mutation\b[^{]{0,500}\{|CALL [\w.]+ ?\(|(?:CREATE|MERGE) ?\("
    r"|MATCH\b.{0,2000}\b(?:DELETE|SET|REMOVE|CREATE|MERGE)\b)"
)
_SELECT = re.compile(
    r"(?is)\s*(?:select|with\s+\w+\s+as|explain|show|describe)\s(?!.*(?:\binto\b|;\s*\S))"
)
_SQL_READ = re.compile(r"(?is)\s*(?:select\s.*\sfrom\s|with\s+\w+\s+as\s|(?-i:MATCH) ?\()")
_SQL_START = re.compile(
    r"(?i)\s*(?:select|with|insert|replace|merge|delete|update|truncate|drop|alter|create)\s"
)
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\$\$[^$]*\$\$|--.*\n?|[\w.]+|[<>!=|:]+|\S""")


def changes_data(text: str) -> bool:
    return bool(SQL_CHANGE.search(text) or _OTHER_CHANGE.match(text))


def only_reads(text: str) -> bool:
    """Whether a text is one SQL query, and nothing else."""
    return bool(_SELECT.match(text))


def is_statement(text: str) -> bool:
    """Whether a text is surely a statement, and not the words of a search."""
    return bool(_SQL_READ.match(text)) or changes_data(text)


def may_be_sql(text: str) -> bool:
    return bool(_SQL_START.match(text))


def in_one_layout(text: str) -> str:
    """Return an SQL statement in lower case, with one space between tokens. Quoted text stays."""
    if not may_be_sql(text) or not (_SQL_READ.match(text) or SQL_CHANGE.match(text)):
        return text
    tokens = (each if each[0] in "'\"`$-" else each.lower() for each in _TOKEN.findall(text))
    return " ".join(tokens).rstrip("; ")
