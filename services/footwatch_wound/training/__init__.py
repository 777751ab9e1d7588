"""Training and evaluation of the wound-image models. They need the training or torch extra."""
