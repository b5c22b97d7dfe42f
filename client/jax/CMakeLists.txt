# pip names the Python that has the build's requirements.
find_program(Python_EXECUTABLE python3 NO_CACHE)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import jaxlib; print(jaxlib.__path__[0] + '/include')"
  OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT EXISTS "${headers}/xla/ffi/api/c_api.h" OR COULOMB_SANITIZE)
  message(STATUS "Leaving out the handler for JAX, which needs `pip install jaxlib`")
  return()
endif()

add_library(jax_handler MODULE handler.c)
target_include_directories(jax_handler SYSTEM PRIVATE ${headers})
target_link_libraries(jax_handler PRIVATE coulomb project_settings)
set_target_properties(jax_handler PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${COULOMB_MODULE_DIR}
  INSTALL_RPATH $ORIGIN/.. INSTALL_RPATH_USE_LINK_PATH OFF BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS jax_handler DESTINATION ${COULOMB_MODULE_DIR})
