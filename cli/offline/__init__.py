"""Work that needs no running daemon."""
