"""The review of an update: goldens in a git revision, against the same goldens as they are now.

`tuireview main:golden golden` compares two versions of what is expected, not runs with it. So
nothing in it is chance, and the question is whether each change has a verdict.

| module | job |
|---|---|
| `workspace` | the two sides, and what else changed |
| `configuration` | the old rules that they are compared under, and how the new ones differ |
| `blind_changes` | which changes have a verdict, and which were made without one |
| `losses` | how a golden checks less than it did, although no call shows it |
| `restore_rejected` | putting a rejected change back |
"""
