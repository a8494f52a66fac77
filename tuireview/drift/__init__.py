"""Compares a candidate's runs with a baseline's. It reads no files, and knows of no verdict.

| step | modules |
|---|---|
| each run is reduced to facts | `facts`, `effects` |
| a fact whose share rose is a finding | `sides`, `call_findings`, `run_findings`, `case_findings` |
| a pair of runs gives it words and a row | `align`, `changes`, `wording`, `rows`, `table` |
| the suite tells drift from chance | `stats/` |
| findings with one cause are a pattern | `patterns` |

`comparison` takes one scenario through these steps, and `result` the whole suite.
"""
