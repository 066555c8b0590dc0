"""Running a scorer over a corpus: workers, the record of the run, its output and summary."""
