# Only scripts/fuzz links these. Compiling them here keeps them under the warnings and the linter.
add_library(fuzz_harnesses OBJECT
  complaints.c frame_marks.c fuzz.c fuzz_messages.c fuzz_settings.c fuzz_tables.c
  fuzz_xyz.c mutate_messages.c seed_messages.c)
target_link_libraries(fuzz_harnesses PRIVATE command_parts protocol PkgConfig::ZEROMQ)
