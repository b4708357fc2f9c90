// Lists of memories and proposals.
