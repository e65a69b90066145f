"""What a command's run says about the tests in it, and whether the person's own tests decide it."""
