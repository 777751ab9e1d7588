"""From a photo's bytes to its wounds' outlines, tissue and quality."""
