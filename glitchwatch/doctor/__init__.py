"""`doctor`: checks that this machine can capture, examine and save."""
