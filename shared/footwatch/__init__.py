"""The library that every Footwatch service is built on."""
