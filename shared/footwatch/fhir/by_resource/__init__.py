"""How each type of resource becomes a fact. `FactReader` picks the function for a type."""
