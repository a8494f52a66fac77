"""`tuireview swap`: runs an agent's command on tasks, with each model, as often as it takes."""
