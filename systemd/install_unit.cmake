# Fills in a unit's @prefix@ while installing, since --prefix and CPack override the configured one.
function(install_unit template folder)
  get_filename_component(root "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
  if(CMAKE_INSTALL_PREFIX STREQUAL "") # the prefix /
    set(root "")
  endif()
  get_filename_component(name "${template}" NAME_WLE)
  set(unit "${root}/${folder}/${name}")
  message(STATUS "Installing: $ENV{DESTDIR}${unit}")

  string(REPLACE "%" "%%" prefix "${root}")
  file(READ "${template}" text)
  string(REPLACE [[@prefix@]] "${prefix}" text "${text}")
  file(WRITE "$ENV{DESTDIR}${unit}" "${text}")
  file(CHMOD "$ENV{DESTDIR}${unit}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${unit}" PARENT_SCOPE)
endfunction()
