"""Three-way merges of goldens, by run, call and argument.

A merge is made twice: once letting our side win each conflict, and once letting theirs. If the two
results are the same, there was no conflict. Otherwise the file holds both, with conflict markers
around the lines in which they differ. So a person who keeps one side always gets a whole, valid
golden, with every change that did not conflict.

| module | job |
|---|---|
| `values` | JSON values, and the text that they are written as |
| `order` | a sequence in which both sides inserted, removed and moved items |
| `runs` | the records of one run |
| `result_ids` | what a call still returns when neither side has its merged arguments |
| `files` | the scenarios, samples and variants of a file |
| `journal_lines` | the journal that lies beside the goldens |
| `markers` | writing conflict markers, reading them, and keeping one side |
"""
