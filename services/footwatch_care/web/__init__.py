"""The web app: rendered on the server, with no build step and nothing loaded from outside."""
