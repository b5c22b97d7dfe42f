add_library(engine STATIC
  batch/intake.c batch/runner.c batch/split.c engine/cache.c engine/demand.c engine/engine.c
  engine/problem.c engine/scratch.c engine/setup.c engine/system.c engine/waits.c model/cell.c
  model/distances.c model/enclosure.c model/listing.c model/parking.c model/potentials.c
  model/sites.c model/snapshot.c model/topology.c tables/bspline.c tables/curve_fit.c
  tables/ladder.c tables/prolate.c tables/split.c tables/tables.c tables/window.c
  tables/window_rungs.c tune/accuracy.c tune/comparison.c tune/converge.c tune/error_model.c
  tune/fit.c tune/grid_sizes.c tune/layout.c tune/monitor.c tune/parameter_search.c tune/precision.c
  tune/reference.c tune/trial.c tune/triggers.c tune/tune.c)
target_link_libraries(engine PUBLIC protocol ${CMAKE_DL_LIBS})

# A back end is a module, so that one daemon starts with or without its libraries.
function(add_backend name)
  add_library(backend_${name} MODULE ${ARGN}
    engine/cache.c engine/list_age.c model/cell.c ${PROJECT_SOURCE_DIR}/protocol/model/fault.c)
  target_link_libraries(backend_${name} PRIVATE project_settings)
  set_target_properties(backend_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${COULOMB_MODULE_DIR})
endfunction()

find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3)
find_library(FFTW_OPENMP fftw3_omp HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)
add_backend(cpu
  cpu/backend.c cpu/batch.c cpu/direct.c cpu/fft.c cpu/gauges.c cpu/instance.c cpu/listed.c
  cpu/mesh.c cpu/pairs.c cpu/probes.c cpu/queues.c cpu/search.c cpu/sort.c cpu/step.c
  cpu/strays.c cpu/waves.c)
# Lets both sides of a choice be computed, as vector code must.
target_compile_options(backend_cpu PRIVATE -fno-trapping-math)
target_link_libraries(backend_cpu PRIVATE ${FFTW_OPENMP} PkgConfig::FFTW OpenMP::OpenMP_C)

if(COULOMB_HAS_CUDA)
  add_backend(cuda
    cuda/batch_sums.cu cuda/io/finish.cu cuda/io/load.cu cuda/io/publish.cu cuda/io/stamp.cu
    cuda/mesh/gather.cu cuda/mesh/gather_tiles.cu cuda/mesh/solve.cu cuda/mesh/spread.cu
    cuda/mesh/transform.cu cuda/mesh/waves.cu cuda/neighbours/search.cu cuda/neighbours/sort.cu
    cuda/pairs/direct.cu cuda/pairs/pairs.cu cuda/pairs/probes.cu cuda/pairs/strays.cu
    cuda/runtime/backend.c cuda/runtime/batch_lane.c cuda/runtime/device_tables.c cuda/runtime/fft.c
    cuda/runtime/fft_helper.c cuda/runtime/graph.c cuda/runtime/instance.c cuda/runtime/mailboxes.c
    cuda/runtime/memory.c cuda/runtime/pinning.c cuda/runtime/runtime.c)
  target_link_libraries(backend_cuda PRIVATE CUDA::cudart_static CUDA::cufft)
  target_compile_options(backend_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--expt-relaxed-constexpr;-Xfatbin=-compress-all>")
  set_target_properties(backend_cuda PROPERTIES
    CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY None)
  # CMake takes the toolkit's folder for one that the loader searches, which it may not be.
  set_property(TARGET backend_cuda APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  set_property(TARGET backend_cuda APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})

  add_executable(fft_compiler cuda/runtime/fft_compiler.c)
  target_link_libraries(fft_compiler PRIVATE project_settings CUDA::cudart_static CUDA::cufft)
  set_target_properties(fft_compiler PROPERTIES
    OUTPUT_NAME fft-compiler RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${COULOMB_MODULE_DIR})
endif()
