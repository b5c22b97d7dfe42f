"""Generates and checks kernels/plan/window_rungs.c, the mesh windows of method esp."""
