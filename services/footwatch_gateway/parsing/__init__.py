"""From a request's bytes to checked entries, one for each resource."""
