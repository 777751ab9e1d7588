"""An alert's life, from a finding's signs to what people do about it."""
