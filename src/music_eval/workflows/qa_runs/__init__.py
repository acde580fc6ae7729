"""Music question answering: preparing prompts, getting replies, and scoring them."""
