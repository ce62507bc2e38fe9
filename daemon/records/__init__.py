"""The types that the daemon's layers and the client share, and the pure rules on them. One module for each subject."""
