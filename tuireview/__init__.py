"""Review changes in an agent's tool calls, and accept them one at a time."""
