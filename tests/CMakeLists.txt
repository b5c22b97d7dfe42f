pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test_support STATIC
  support/compare.c support/direct_pairs.c support/direct_sum.c support/harness.c support/images.c
  support/direct_open.c support/direct_real.c support/pile.c support/raw_peer.c support/sample.c
  support/holdings.c support/keys.c support/settings.c support/supervisor.c support/web.c
  support/patches.c support/gpu.c support/space.c support/compare_multipoles.c
  support/direct_jets.c support/direct_multipoles.c support/direct_solvers.c support/direct_waves.c
  support/jets.c support/multipole_sample.c support/solver_sample.c support/full_sample.c
  support/site_batch.c support/table_sample.c)
target_link_libraries(test_support PUBLIC
  coulomb protocol PkgConfig::CMOCKA PkgConfig::JANSSON PkgConfig::ZEROMQ)

# The references are plain arithmetic, and would take most of a sanitized run's time.
if(COULOMB_SANITIZE)
  set_source_files_properties(support/direct_open.c support/direct_pairs.c support/direct_real.c
    support/direct_sum.c support/images.c support/direct_jets.c support/direct_solvers.c
    support/direct_waves.c support/jets.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()

function(add_suite folder name)
  add_executable(test_${name} ${folder}/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_support)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

function(add_run name backend carrier)
  add_test(NAME ${name}-${backend}-${carrier} COMMAND test_${name} ${backend} ${carrier})
  set_tests_properties(${name}-${backend}-${carrier} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

add_subdirectory(faulty)

add_subdirectory(unit)

function(add_suites folder carriers)
  foreach(name ${ARGN})
    add_suite(${folder} ${name})
    foreach(backend cpu cuda)
      foreach(carrier ${carriers})
        add_run(${name} ${backend} ${carrier})
      endforeach()
    endforeach()
  endforeach()
endfunction()

set(physics physics flavours tolerance steps lists reactions bad_input methods boundaries states probes
  charges evolution strays parameters wires multipoles outputs solvers solver_failures histories
  tables)
add_suites(physics "local;zeromq;embedded;views" ${physics})
add_library(as_views OBJECT support/as_views.c)
target_link_libraries(as_views PUBLIC test_support)
target_link_options(as_views INTERFACE
  "LINKER:--wrap=coulomb_create,--wrap=coulomb_submit,--wrap=coulomb_wait"
  "LINKER:--wrap=coulomb_evaluate,--wrap=coulomb_destroy")
foreach(name ${physics})
  target_link_libraries(test_${name} PRIVATE as_views)
endforeach()
target_sources(test_wires PRIVATE support/direct_wire.c)
add_suites(physics "local;zeromq;embedded" batches batch_sources batch_derivatives views routes)
add_suite(physics reference)
add_run(reference cpu embedded)
add_suite(physics cpu)
add_run(cpu cpu local)
add_suites(embedded local guest)
add_suite(embedded gpu_guest)
add_run(gpu_guest cuda embedded)
add_suite(daemon twins)
add_run(twins cuda local)

add_suites(physics local sizes)
add_suites(daemon "local;zeromq" wire sharing bad_batches own_arrays recovery isolation members
  member_sources lost_members stops combinations)
add_suites(daemon local daemon access limits monitoring log soak)
add_suites(command local command files formats pqr units columns maps)

target_sources(test_own_arrays PRIVATE ../client/lib/cores.c)
target_sources(test_members PRIVATE support/direct_wire.c)
target_sources(test_stops PRIVATE ../server/members/process_state.c)

add_suite(daemon activation)
add_run(activation cpu local)
target_compile_definitions(test_activation PRIVATE UNITS="${PROJECT_SOURCE_DIR}/systemd")

add_library(command_support STATIC support/command.c)
target_link_libraries(command_support PUBLIC test_support)
foreach(name command files formats pqr units columns maps)
  target_link_libraries(test_${name} PRIVATE command_support)
endforeach()
target_link_libraries(test_files PRIVATE z)
target_sources(test_maps PRIVATE support/direct_wire.c)

# These fill the GPU, read how full it is, or start many daemons, which is slow beside other ones.
foreach(run isolation-cuda-local isolation-cuda-zeromq recovery-cuda-local recovery-cuda-zeromq
    lost_members-cuda-local lost_members-cuda-zeromq soak-cuda-local stops-cuda-local
    stops-cuda-zeromq gpu_guest-cuda-embedded member_sources-cuda-local member_sources-cuda-zeromq)
  set_tests_properties(${run} PROPERTIES RUN_SERIAL ON)
endforeach()

# The longest start first, so that the others fill in beside them.
set_tests_properties(lists-cpu-local lists-cpu-zeromq PROPERTIES COST 1000)

# needed lists, with commas, the modules without which the suite is skipped.
function(add_pytest_run run folder needed)
  add_test(NAME ${run}
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/support/run_pytest.py ${needed}
            -q -rsfE -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${ARGN})
  set_tests_properties(${run} PROPERTIES TIMEOUT 1500 SKIP_RETURN_CODE 77)
endfunction()

function(add_pytest name needed)
  foreach(backend cpu cuda)
    add_pytest_run(${name}-${backend} ${name} ${needed}
      --build=${PROJECT_BINARY_DIR} --backend=${backend} ${ARGN})
  endforeach()
endfunction()

# These drive a build from Python, which cannot load a sanitized library.
set(COULOMB_PEPTIDE "" CACHE PATH "LAMMPS's examples/peptide, for the plugin's tests")
if(NOT COULOMB_SANITIZE)
  add_pytest(frozen numpy,msgpack,zmq)
  add_pytest(python numpy)
  add_pytest(lammps numpy --peptide=${COULOMB_PEPTIDE})
  if(TARGET openmm_plugin)
    add_pytest(openmm_plugin numpy,openmm)
  else()
    add_test(NAME openmm_plugin COMMAND sh -c "echo skipped: the plugin was not built; exit 77")
    set_tests_properties(openmm_plugin PROPERTIES SKIP_RETURN_CODE 77)
  endif()
  add_pytest_run(mock_gpu daemon numpy --build=${PROJECT_BINARY_DIR})
  add_pytest(manual numpy,markdown_it,ase,ipi,jax,torch,openmm,lammps,matplotlib,MDAnalysis)
  add_pytest_run(verdicts verdicts pytest)
endif()

# Their tests compile the kept clients. This only shows them to the linter.
add_library(frozen_clients OBJECT EXCLUDE_FROM_ALL frozen/1.0/client.c frozen/1.1/client.c)

add_subdirectory(starve)
add_subdirectory(fuzz)
add_subdirectory(fortran)

add_suite(frozen frozen_names)
target_link_libraries(test_frozen_names PRIVATE command_support)
add_run(frozen_names cpu local)
