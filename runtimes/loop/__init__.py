"""What a model is shown in each call, within its context window."""
