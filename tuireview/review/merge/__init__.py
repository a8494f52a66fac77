"""Three-way merges of goldens. A merge keeps one side's runs, and adds what the other accepted.

It is made twice: once letting our side win each conflict, and once letting theirs. If the two
results are the same, there was no conflict. Otherwise the file holds both, with conflict markers
around the lines in which they differ. So a person who keeps one side always gets a whole, valid
golden, with every change that did not conflict.

| module | job |
|---|---|
| `accepts` | a scenario that both sides changed |
| `files` | the scenarios and variants of a file |
| `values` | a case, or a file of fingerprints |
| `journal_lines` | the journal that lies beside the goldens |
| `markers` | writing conflict markers, reading them, and keeping one side |
"""
