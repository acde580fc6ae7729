"""The adapter for plugins written for TIMMY 0.8. It is imported only when one is used."""
