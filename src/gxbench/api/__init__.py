"""The functions that `gxbench` exports."""
