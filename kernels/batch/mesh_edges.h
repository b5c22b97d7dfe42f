/* The lengths that a batch's transforms take. */
#ifndef KERNELS_BATCH_MESH_EDGES_H
#define KERNELS_BATCH_MESH_EDGES_H

/* The shortest from there on, for up to MAX_GRID_EDGE. */
int mesh_edge_from(int least);

/* Of such a length. Returns how many there are. */
int mesh_edge_radices(int edge, int radices[3]);

#endif
