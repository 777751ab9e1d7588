"""A site's own models: trained on its record, compared with the one in use, kept by version."""
