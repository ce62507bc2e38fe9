"""The demo: real judges and the real daemon, on scripted traffic."""
