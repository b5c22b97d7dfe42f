"""Generates and checks kernels/tables/window_rungs.c, the mesh windows of method esp."""
