"""What every layer shares: records, settings, findings, statistics, errors and text."""
