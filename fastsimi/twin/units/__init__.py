"""The twin HMM over acoustic units, which scores any speech and trains without transcripts."""
