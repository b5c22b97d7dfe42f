/* What makes the faulty daemon misbehave. The files are in its working directory. */
#ifndef TESTS_FAULTY_CUES_H
#define TESTS_FAULTY_CUES_H

/* Every step with this lambda, and every creation with so many atoms, faults the device. */
#define CUE_LAMBDA_POISON 0.625
#define CUE_ATOMS_POISON 66

/* With these, the thread makes the first file and blocks until the second exists. */
#define CUE_LAMBDA_HOLD 0.375
#define CUE_ATOMS_HOLD 77
#define CUE_HELD "held"
#define CUE_RELEASE "release"

/* With this, a step makes the first file and asks for a solver's next iteration until the second
 * exists. */
#define CUE_LAMBDA_ITERATE 0.125

/* The next step removes this file, and the device faults while it runs. */
#define CUE_FAULT_ONCE "fault-once"

/* While this file exists, creations find the device full. */
#define CUE_FULL "full"

#endif
