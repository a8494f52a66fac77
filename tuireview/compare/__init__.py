"""Pure functions from runs to findings: roles, alignment, the table, evidence, patterns."""
