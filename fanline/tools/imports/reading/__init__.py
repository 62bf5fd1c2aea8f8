"""Files as people have them, turned into a stream of records. No database in here."""
