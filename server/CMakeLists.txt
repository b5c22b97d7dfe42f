pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_executable(coulombd
  batch_worker.c batches.c
  carrier_local.c carrier_zmq.c client.c config.c dispatcher.c events.c front.c inbox.c log.c main.c
  planner.c report.c requests.c resident.c shared_file.c socket_path.c)
target_compile_definitions(coulombd PRIVATE MODULES_FROM_PROGRAM="../${COULOMB_MODULE_DIR}")
target_link_libraries(coulombd PRIVATE
  engine PkgConfig::ZEROMQ PkgConfig::JANSSON PkgConfig::INIH PkgConfig::SYSTEMD)
add_dependencies(coulombd backend_cpu)
