"""What a run needs to go unattended: shards, remote pytest processes, and an end to hung tests."""
