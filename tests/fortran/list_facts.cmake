# Turns every declaration in HEADERS into numbers: header_facts.c has them as C sees them, and
# module_facts.f90 compares the module's, in the same order. What the module lacks does not compile.
set(text "")
foreach(header ${HEADERS})
  file(READ ${header} part)
  string(APPEND text "${part}")
endforeach()
string(REGEX REPLACE "/\\*([^*]|\\*+[^*/])*\\*+/" "" text "${text}")
# These mean something in a CMake list.
string(REGEX REPLACE "\\[[0-9]*\\]" "" text "${text}")
string(REPLACE ";" "," text "${text}")

set(in_c "")
set(uses "")
set(variables "")
set(calls "")

string(REGEX MATCHALL "COULOMB_[A-Z0-9_]+ (=|[0-9])" constants "${text}")
list(TRANSFORM constants REPLACE " .*" "")
foreach(name ${constants})
  string(APPEND in_c "    ${name},\n")
  string(APPEND calls "   call compare('${name}', real(${name}, c_double))\n")
endforeach()

string(REGEX MATCHALL "typedef struct [a-z_]+ {[^}]*}" structs "${text}")
foreach(struct ${structs})
  string(REGEX MATCH "coulomb_[a-z_]+" type "${struct}")
  string(REPLACE "coulomb_" "a_" variable ${type})
  string(APPEND in_c "    sizeof(${type}),\n")
  # The empty constructor needs a default for every member.
  string(APPEND variables "   type(${type}), target :: ${variable} = ${type}()\n")
  string(APPEND calls "   call compare_type('${type}', transfer(${variable}, [0_c_int64_t]))\n")
  string(REGEX MATCHALL "[a-z0-9_]+," members "${struct}")
  list(TRANSFORM members REPLACE "," "")
  foreach(member ${members})
    set(part ${variable}%${member})
    string(APPEND in_c "    MEMBER(${type}, ${member}),\n")
    string(APPEND calls "   call compare_member('${type}%${member}', kind_of([${part}]), &\n"
      "      size(transfer(${part}, ['b'])), c_loc(${part}), c_loc(${variable}))\n")
  endforeach()
endforeach()

string(REGEX MATCHALL "coulomb_[a-z0-9_]+\\(" functions "${text}")
list(TRANSFORM functions REPLACE "\\(" "")
foreach(name ${functions})
  string(APPEND uses "   use coulomb, only: ${name}\n")
endforeach()

if(NOT constants OR NOT structs OR NOT functions)
  message(FATAL_ERROR "found no declarations in ${HEADERS}")
endif()

file(WRITE header_facts.c "#include \"tests/fortran/facts.h\"\n\n"
  "double header_fact(int index) {\n    static const double facts[] = {\n${in_c}    };\n"
  "    return facts[index];\n}\n")
file(WRITE module_facts.f90 "subroutine test_the_module_matches_the_headers\n"
  "   use, intrinsic :: iso_c_binding\n   use facts\n   use coulomb\n${uses}   implicit none\n"
  "${variables}${calls}end subroutine\n")
