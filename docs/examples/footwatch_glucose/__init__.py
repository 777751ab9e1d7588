"""An example of a model service: it lists the latest glucose, and asks for one if it is old."""
