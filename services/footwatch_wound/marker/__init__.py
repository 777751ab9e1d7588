"""The printed marker card, which gives a photo its scale."""
