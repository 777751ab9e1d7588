"""How a service looks after its own tables. `base.Maintenance` states the interface."""
