"""The workspace: loaded traces, decisions, the journal, write-back and watching."""
