"""Finding faces, with their eyes and pose, in scans and depth frames."""
