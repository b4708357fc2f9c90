"""Past work: a member's earlier turns in a workspace, and the commit messages of its repository."""
