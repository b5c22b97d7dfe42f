add_suite(. protocol)
add_test(NAME protocol COMMAND test_protocol)

add_suite(. scheduler)
target_sources(test_scheduler PRIVATE ../../server/scheduler/scheduler.c)
add_test(NAME scheduler COMMAND test_scheduler)

add_subdirectory(stages)
