"""Telling the teams: who is told, what they are sent, and how it reaches them."""
