"""What a turn leaves behind: its log, and the proposals that rules find in it."""
