# Unlike lib/systemd/user, this folder is also searched under ~/.local.
set(user_units share/systemd/user)
set(system_units lib/systemd/system)

install(FILES system/coulombd@.socket system/coulombd-zeromq@.socket
              system/coulombd-devices.service DESTINATION ${system_units})
install(FILES user/coulombd.socket DESTINATION ${user_units})
install(SCRIPT install_unit.cmake)
install(CODE "
  install_unit([[${CMAKE_CURRENT_SOURCE_DIR}/system/coulombd@.service.in]] ${system_units})
  install_unit([[${CMAKE_CURRENT_SOURCE_DIR}/user/coulombd.service.in]] ${user_units})")
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME coulombd.conf)
install(FILES coulombd.conf DESTINATION ${COULOMB_DATA_DIR})
