"""Tables as people save them: finding the header, reading the values, and querying the rows."""
