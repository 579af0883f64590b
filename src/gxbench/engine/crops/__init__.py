"""The back end for any model: its own `forward`, on crops side by side or on whole graphs."""
