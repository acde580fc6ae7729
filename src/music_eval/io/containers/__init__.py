"""Where the audio lies in each container, so that every byte of a file is accounted for."""
