foreach(scope system user)
  configure_file(${scope}.service.in ${scope}/coulombd.service @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${scope}/coulombd.service
          DESTINATION lib/systemd/${scope})
endforeach()
install(FILES coulombd.conf DESTINATION ${COULOMB_DATA_DIR})
