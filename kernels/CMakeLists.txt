add_library(engine STATIC
  batch/intake.c batch/runner.c batch/split.c
  cache.c engine.c system.c waits.c
  monitor/comparison.c monitor/monitor.c monitor/triggers.c
  plan/accuracy.c plan/bspline.c plan/cell.c plan/converge.c plan/curve_fit.c plan/demand.c
  plan/distances.c plan/enclosure.c plan/error_model.c plan/fit.c plan/grid_sizes.c plan/ladder.c plan/laws.c
  plan/layout.c plan/listing.c plan/parking.c plan/precision.c plan/problem.c plan/prolate.c
  plan/scratch.c plan/search.c plan/setup.c plan/sites.c plan/snapshot.c plan/split.c
  plan/subject.c plan/tables.c plan/trial.c plan/tune.c plan/window.c plan/window_rungs.c plan/yardstick.c)
target_link_libraries(engine PUBLIC protocol ${CMAKE_DL_LIBS})

# A back end is a module, so that one daemon starts with or without its libraries.
function(add_backend name)
  add_library(backend_${name} MODULE ${ARGN}
    cache.c list_age.c plan/cell.c ${PROJECT_SOURCE_DIR}/protocol/fault.c)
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
    cuda/backend.c cuda/batch.c cuda/device_tables.c cuda/fft.c cuda/fft_helper.c cuda/graph.c
    cuda/instance.c cuda/mailboxes.c cuda/memory.c cuda/pinning.c
    cuda/runtime.c cuda/batch_sums.cu cuda/direct.cu
    cuda/finish.cu cuda/gather.cu cuda/gather_tiles.cu cuda/load.cu cuda/pairs.cu cuda/probes.cu
    cuda/publish.cu cuda/search.cu cuda/solve.cu cuda/sort.cu cuda/spread.cu cuda/stamp.cu
    cuda/strays.cu cuda/transform.cu cuda/waves.cu)
  target_link_libraries(backend_cuda PRIVATE CUDA::cudart_static CUDA::cufft)
  target_compile_options(backend_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;--expt-relaxed-constexpr;-Xfatbin=-compress-all>")
  set_target_properties(backend_cuda PROPERTIES
    CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY None)
  # CMake takes the toolkit's folder for one that the loader searches, which it may not be.
  set_property(TARGET backend_cuda APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  set_property(TARGET backend_cuda APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})

  add_executable(fft_compiler cuda/fft_compiler.c)
  target_link_libraries(fft_compiler PRIVATE project_settings CUDA::cudart_static CUDA::cufft)
  set_target_properties(fft_compiler PROPERTIES
    OUTPUT_NAME fft-compiler RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${COULOMB_MODULE_DIR})
endif()
