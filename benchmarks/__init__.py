"""Speed suites (`python -m benchmarks`) and accuracy studies (`python -m benchmarks.NAME`)."""
