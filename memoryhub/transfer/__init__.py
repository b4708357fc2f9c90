"""Moving in and out. Readers turn files into records, `loading` stores them, exporters write them."""
