"""The archive of every accepted event: its order, and its way onto the bus."""
