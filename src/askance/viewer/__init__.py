"""The local page that `askance view` opens."""
