# The pages take their options from the programs' --help, and the example from the sample file.
set(sample ${PROJECT_SOURCE_DIR}/systemd/coulombd.conf)
set(pages coulomb.1 coulomb-bench.1 coulombd-run.1 coulombd.conf.5 coulombd.8)
foreach(page ${pages})
  add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -DTEMPLATE=${CMAKE_CURRENT_SOURCE_DIR}/${page}.in -DPAGE=${page}
            -DPROGRAMS=$<TARGET_FILE_DIR:coulombd> -DSAMPLE=${sample} -DVERSION=${PROJECT_VERSION}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/fill_page.cmake
    DEPENDS ${page}.in fill_page.cmake ${sample} coulombd command coulomb-bench
    VERBATIM)
  string(REGEX MATCH "[0-9]$" section ${page})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION share/man/man${section})
endforeach()
add_custom_target(man_pages ALL DEPENDS ${pages})
