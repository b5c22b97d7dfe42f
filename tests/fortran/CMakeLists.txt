# Nothing else is compiled as Fortran: the module is installed as source.
include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  add_test(NAME fortran COMMAND sh -c "echo 'skipped: there is no Fortran compiler'; exit 77")
  set_tests_properties(fortran PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
enable_language(Fortran)

add_library(fortran_module STATIC ../../client/fortran/coulomb.f90)
target_include_directories(fortran_module PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fortran_module PUBLIC coulomb project_settings)

if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  target_compile_options(fortran_module PUBLIC
    "$<$<COMPILE_LANGUAGE:Fortran>:-std=f2018;-Wall;$<$<BOOL:${COULOMB_WERROR}>:-Werror>>")
  # So that the programs run on a host that has no Fortran.
  foreach(runtime gfortran quadmath)
    execute_process(COMMAND ${CMAKE_Fortran_COMPILER} -print-file-name=lib${runtime}.a
      OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(IS_ABSOLUTE "${archive}")
      target_link_libraries(fortran_module PUBLIC ${archive})
      target_link_options(fortran_module PUBLIC -static-libgfortran LINKER:--as-needed)
    endif()
  endforeach()
endif()

add_executable(rock_salt_fortran ../../client/examples/rock_salt.f90)
target_link_libraries(rock_salt_fortran PRIVATE fortran_module)
set_target_properties(rock_salt_fortran PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

set(headers ${PROJECT_SOURCE_DIR}/protocol/include/coulomb_types.h
            ${PROJECT_SOURCE_DIR}/client/include/coulomb.h)
add_custom_command(OUTPUT header_facts.c module_facts.f90
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -P ${CMAKE_CURRENT_SOURCE_DIR}/list_facts.cmake
  DEPENDS list_facts.cmake ${headers}
  VERBATIM)

add_executable(test_fortran checks.f90 facts.f90 test_fortran.f90 header_facts.c module_facts.f90)
target_link_libraries(test_fortran PRIVATE fortran_module)
set_target_properties(test_fortran PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
foreach(backend cpu cuda)
  if(TARGET backend_${backend})
    add_test(NAME fortran-${backend} COMMAND test_fortran ${backend})
  else()
    add_test(NAME fortran-${backend} COMMAND sh -c "echo 'skipped: it was not built'; exit 77")
  endif()
  set_tests_properties(fortran-${backend} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

add_test(NAME fortran-example COMMAND rock_salt_fortran)
set_tests_properties(fortran-example PROPERTIES
  ENVIRONMENT COULOMB_SERVER=private TIMEOUT 600
  PASS_REGULAR_EXPRESSION "x = 0.0: energy -1.7475646.*x = 0.2: ")
