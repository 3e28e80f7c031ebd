"""From a table of frames to results: corrections, episodes, events, and a row for each person."""
