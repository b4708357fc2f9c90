"""What a turn leaves behind: its log, and the memories and proposals that its words ask for."""
