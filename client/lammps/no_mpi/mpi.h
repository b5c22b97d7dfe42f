/* LAMMPS's headers name this type, but the plugin makes no MPI call of its own. The members that it
 * uses lie alike with a handle of any size, so one build serves MPICH, Open MPI and a serial
 * LAMMPS. */
#ifndef COULOMB_LAMMPS_NO_MPI_H
#define COULOMB_LAMMPS_NO_MPI_H

typedef void *MPI_Comm;

#endif
