"""Training and evaluation of the wound-image models. Only training needs torch."""
