# Part of the main build, and also a project of its own against an installed libcoulomb.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.22)
  project(coulombd_lammps LANGUAGES CXX)
  set(CMAKE_BUILD_TYPE Release)
  # These sources are installed in PREFIX/share/coulombd/lammps.
  find_package(coulomb REQUIRED HINTS ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
  set(alone TRUE)
else()
  install(DIRECTORY ./ DESTINATION ${COULOMB_DATA_DIR}/lammps)
endif()

set(COULOMB_LAMMPS "" CACHE PATH
    "The prefix of a LAMMPS with C++ headers; by default, the lammps package of python3")
set(lammps ${COULOMB_LAMMPS})
if(NOT lammps)
  # pip names the Python that has the build's requirements.
  find_program(Python_EXECUTABLE python3 NO_CACHE)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(*u.find_spec('lammps').submodule_search_locations)"
    OUTPUT_VARIABLE lammps OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(lammps)
  file(GLOB about ${lammps}/pkgconfig/liblammps.pc ${lammps}/lib*/pkgconfig/liblammps.pc)
endif()
if(NOT about OR NOT EXISTS ${lammps}/include/lammps/kspace.h)
  set(lack "no LAMMPS with C++ headers; run `pip install lammps`, or set COULOMB_LAMMPS")
  if(alone OR COULOMB_LAMMPS)
    message(FATAL_ERROR "Found ${lack}")
  endif()
  message(STATUS "Leaving out the LAMMPS plugin: ${lack}")
  return()
endif()

# The headers name neither their release nor their integer sizes.
list(GET about 0 about)
file(READ ${about} about)
string(REGEX MATCH "Version: ([0-9]+)\\.([0-9]+)\\.([0-9]+)" release "${about}")
math(EXPR release "${CMAKE_MATCH_1} * 10000 + ${CMAKE_MATCH_2} * 100 + ${CMAKE_MATCH_3}")
string(REGEX MATCH "LAMMPS_(SMALL|BIG)BIG" sizes "${about}")
# A LAMMPS that merely happens to be there must not break the rest of the build.
if(NOT alone AND NOT COULOMB_LAMMPS AND NOT release EQUAL 20250722)
  message(STATUS "Leaving out the LAMMPS plugin: release ${release} is untested; "
                 "set COULOMB_LAMMPS=${lammps} to try it")
  return()
endif()
message(STATUS "Building the LAMMPS plugin for release ${release}, from ${lammps}")

enable_language(CXX)
add_library(lammps_plugin MODULE
  fix_equilibrate.cpp hooks.cpp kspace_coulombd.cpp kspace_groups.cpp kspace_results.cpp
  kspace_settings.cpp kspace_tolerance.cpp partial_sums.cpp plugin.cpp refusals.cpp styles.cpp
  atoms/census.cpp atoms/dispersion.cpp atoms/exclusions.cpp atoms/sources.cpp
  errors/pair_sample.cpp errors/real_space.cpp errors/whole_error.cpp
  pairs/bins.cpp pairs/kept_pairs.cpp pairs/law.cpp pairs/lennard_jones.cpp pairs/model_builder.cpp
  pairs/special_pairs.cpp pairs/style_erfc.cpp pairs/tables.cpp pairs/takeover.cpp pairs/tally.cpp
  pairs/verification.cpp
  system/connection.cpp system/description.cpp system/kinds.cpp system/reciprocal_sum.cpp
  system/seating.cpp system/shared_system.cpp)
target_include_directories(lammps_plugin PRIVATE .)
target_include_directories(lammps_plugin SYSTEM PRIVATE no_mpi ${lammps}/include)
target_compile_definitions(lammps_plugin PRIVATE HEADERS_RELEASE=${release} ${sizes})
target_compile_options(lammps_plugin PRIVATE -Wall -Wextra $<$<BOOL:${COULOMB_WERROR}>:-Werror>)
# LAMMPS loads by itself what ends in plugin.so and is on LAMMPS_PLUGIN_PATH.
set_target_properties(lammps_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME coulombdplugin CXX_STANDARD 17 CXX_EXTENSIONS OFF
  CXX_VISIBILITY_PRESET hidden)
if(alone)
  target_link_libraries(lammps_plugin PRIVATE coulomb::coulomb)
else()
  target_link_libraries(lammps_plugin PRIVATE coulomb)
  set_target_properties(lammps_plugin PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${COULOMB_MODULE_DIR}
    INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON)
  if(SKBUILD)
    # Every run of lmp searches the wheel's folder, and would try to load OpenMM's plugins too.
    set_target_properties(lammps_plugin PROPERTIES INSTALL_RPATH $ORIGIN/../..)
    install(TARGETS lammps_plugin DESTINATION ${COULOMB_MODULE_DIR}/lammps)
  else()
    install(TARGETS lammps_plugin DESTINATION ${COULOMB_MODULE_DIR})
  endif()
endif()
