# Defines the target coulomb::coulomb.
include("${CMAKE_CURRENT_LIST_DIR}/coulomb-targets.cmake")
