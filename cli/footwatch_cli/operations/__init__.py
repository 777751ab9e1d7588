"""Looking after an installation: checking, migrating, backing up, restoring and erasing."""
