"""Sizes past which input is refused. docs/limits.md lists them for users."""

TEXT_FILE_BYTES = 1 << 30
JSON_LINE_CHARACTERS = 16 << 20
JSON_NESTING = 64
AUDIO_CHANNELS = 64
AUDIO_LOWEST_RATE_HZ = 100
AUDIO_SAMPLE_RATE_HZ = 768_000
AUDIO_SECONDS = 12 * 3600
