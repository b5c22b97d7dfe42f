# Copies of the daemon, its modules and the library, relinked from the same objects so that their
# allocations pass through the ledger. They are laid out as an installation of their own.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lib)

add_library(ledger SHARED ledger.c wrap_libc.c)
target_link_libraries(ledger PRIVATE project_settings PkgConfig::JANSSON ${CMAKE_DL_LIBS})
set_target_properties(ledger PROPERTIES C_VISIBILITY_PRESET default)

# The linker's options for each wrapper that a file defines.
function(read_wraps file out)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} wraps REGEX "^WRAP\\(")
  list(TRANSFORM wraps REPLACE "^WRAP\\([^,]+, ([A-Za-z0-9_]+),.*" "--wrap=\\1")
  set(${out} ${wraps} PARENT_SCOPE)
endfunction()
read_wraps(wrap_libc.c libc_wraps)
read_wraps(wrap_cuda.c cuda_wraps)

function(link_like copy original)
  get_target_property(libraries ${original} LINK_LIBRARIES)
  foreach(library ${libraries})
    # An imported target is seen only below the folder that found it.
    if(NOT TARGET ${library} AND library MATCHES "^PkgConfig::(.+)")
      set(library ${${CMAKE_MATCH_1}_LDFLAGS})
    endif()
    target_link_libraries(${copy} PRIVATE ${library})
  endforeach()
  target_link_libraries(${copy} PRIVATE ledger)
  target_link_options(${copy} PRIVATE $<TARGET_PROPERTY:${original},LINK_OPTIONS>)
  set_target_properties(${copy} PROPERTIES LINKER_LANGUAGE C)
endfunction()

add_executable(starved_daemon $<TARGET_OBJECTS:coulombd> evictor.c)
link_like(starved_daemon coulombd)
set_target_properties(starved_daemon PROPERTIES OUTPUT_NAME coulombd)

add_library(starved_library SHARED $<TARGET_OBJECTS:coulomb>)
link_like(starved_library coulomb)

list(JOIN libc_wraps "," joined_wraps)
target_link_options(starved_daemon PRIVATE LINKER:${joined_wraps})
target_link_options(starved_library PRIVATE LINKER:${joined_wraps})

# A module's C objects are wrapped in a partial link, which leaves CUDA's static runtime alone.
function(add_starved_backend name)
  set(objects $<TARGET_OBJECTS:backend_${name}>)
  set(c_objects "$<FILTER:${objects},INCLUDE,[.]c[.]o$>")
  add_custom_command(OUTPUT ${name}_wrapped.o
    COMMAND ${CMAKE_LINKER} --relocatable ${ARGN} ${c_objects} -o ${name}_wrapped.o
    DEPENDS backend_${name} ${c_objects} wrap_libc.c wrap_cuda.c
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(starved_${name} MODULE ${name}_wrapped.o "$<FILTER:${objects},EXCLUDE,[.]c[.]o$>")
  link_like(starved_${name} backend_${name})
  set_target_properties(starved_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${COULOMB_MODULE_DIR})
  add_dependencies(starved_daemon starved_${name})
endfunction()

find_package(OpenMP REQUIRED COMPONENTS C)
add_starved_backend(cpu ${libc_wraps})

if(TARGET backend_cuda)
  find_package(CUDAToolkit REQUIRED)
  add_starved_backend(cuda ${libc_wraps} ${cuda_wraps})
  target_sources(starved_cuda PRIVATE wrap_cuda.c)
  target_link_libraries(starved_cuda PRIVATE stdc++)
  target_link_options(starved_cuda PRIVATE LINKER:--strip-all)
endif()

# The starved library comes first, so it answers the calls of test_support too.
add_executable(test_starve test_starve.c life.c sweep.c witness.c)
target_link_libraries(test_starve PRIVATE starved_library ledger test_support)
set_target_properties(test_starve PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(test_starve starved_daemon coulombd)
foreach(backend cpu cuda)
  foreach(carrier local zeromq)
    add_run(starve ${backend} ${carrier})
  endforeach()
endforeach()
