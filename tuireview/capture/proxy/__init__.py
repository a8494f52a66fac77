"""The recording proxy: relays an agent's requests unchanged, and writes what it sees as runs."""
