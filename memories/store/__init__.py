"""Every change to what is remembered, one function for each action."""
