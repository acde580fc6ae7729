"""The release number."""

VERSION = "1.1.0"
