"""Following an event's links: to the text of its notes, and to the Medication that it names."""
