"""From the tables that users have to checked columns, and from those to bins."""
