# One set of tests, linked with each back end's own objects and an adapter for them.
add_library(stage_tests OBJECT check.c liquid.c main.c neighbours.c pairs.c rig.c solve.c stencils.c)
target_link_libraries(stage_tests PUBLIC engine PkgConfig::CMOCKA)

function(add_stage_run backend)
  set(program test_stages_${backend})
  add_executable(${program} adapter_${backend}.c $<TARGET_OBJECTS:backend_${backend}>)
  add_dependencies(${program} backend_${backend})
  target_link_libraries(${program} PRIVATE stage_tests ${ARGN})
  set_target_properties(${program} PROPERTIES
    LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME stages-${backend} COMMAND ${program})
endfunction()

find_package(OpenMP REQUIRED COMPONENTS C)
add_stage_run(cpu ${FFTW_OPENMP} ${FFTW_LDFLAGS} OpenMP::OpenMP_C)

if(TARGET backend_cuda)
  add_stage_run(cuda CUDA::cudart_static CUDA::cufft stdc++)
  set_property(TARGET test_stages_cuda APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
else()
  add_test(NAME stages-cuda COMMAND sh -c "exit 77")
endif()
set_tests_properties(stages-cpu stages-cuda PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
