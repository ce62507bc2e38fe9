"""One migration for each format of the store. A released migration's effect must never change."""
