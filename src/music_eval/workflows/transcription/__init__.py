"""Scoring folders of transcriptions, and the tables that papers print."""
