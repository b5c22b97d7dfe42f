pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_executable(coulombd
  account.c assembly.c batch_worker.c batches.c carrier_local.c carrier_zmq.c client.c config.c
  dispatcher.c events.c front.c http.c inbox.c joining.c keyring.c listeners.c log.c log_queue.c
  main.c metrics.c planner.c process_state.c report.c requests.c resident.c scheduler.c service.c
  shared_file.c socket_path.c team.c turns.c watch_list.c zmq_peer.c)
target_compile_definitions(coulombd PRIVATE MODULES_FROM_PROGRAM="../${COULOMB_MODULE_DIR}")
target_link_libraries(coulombd PRIVATE
  engine PkgConfig::JANSSON PkgConfig::MICROHTTPD PkgConfig::SYSTEMD PkgConfig::ZEROMQ)
add_dependencies(coulombd backend_cpu)

if(COULOMB_CONFIG_FILES)
  pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)
  target_sources(coulombd PRIVATE config_file.c)
  target_link_libraries(coulombd PRIVATE PkgConfig::INIH)
else()
  target_sources(coulombd PRIVATE config_file_off.c)
endif()
