cmake_minimum_required(VERSION 3.22)
project(coulombd VERSION 1.1.0 LANGUAGES C CXX)

set(COULOMB_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
option(COULOMB_NATIVE_GPU "Compile only for the GPUs of this machine" OFF)
option(COULOMB_SANITIZE "Run host code under ASan and UBSan" OFF)
option(COULOMB_CONFIG_FILES "Read configuration files, which needs inih" ON)
option(COULOMB_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests" ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installation, and programs find their parts by relative paths.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(COULOMB_MODULE_DIR lib/coulombd)
set(COULOMB_DATA_DIR share/coulombd)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_search_module(MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
pkg_check_modules(ZEROMQ REQUIRED IMPORTED_TARGET libzmq)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(project_settings INTERFACE)
target_include_directories(project_settings INTERFACE ${PROJECT_SOURCE_DIR} protocol/include)
target_compile_definitions(project_settings INTERFACE
  $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE> COULOMB_VERSION="${PROJECT_VERSION}")
target_compile_options(project_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-fno-math-errno>"
  $<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${COULOMB_WERROR}>>:-Werror>)
target_link_libraries(project_settings INTERFACE m Threads::Threads)
if(COULOMB_SANITIZE)
  set(sanitizers -fsanitize=address -fsanitize=undefined -fsanitize=float-cast-overflow
                 -fno-sanitize-recover=all -g1)
  target_compile_options(project_settings INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${sanitizers}>")
  target_link_options(project_settings INTERFACE "$<HOST_LINK:${sanitizers}>")
endif()

include(kernels/cuda/find_cuda.cmake)

add_subdirectory(protocol)
add_subdirectory(kernels)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(client/jax)
add_subdirectory(client/lammps)
add_subdirectory(client/openmm)
add_subdirectory(systemd)
add_subdirectory(tests/bench)
add_subdirectory(packaging)

# No more than `make demo` runs.
add_custom_target(demo)
add_dependencies(demo water_dynamics coulombd)
if(COULOMB_HAS_CUDA)
  add_dependencies(demo backend_cuda fft_compiler)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
