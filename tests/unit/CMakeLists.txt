add_suite(. protocol)
add_test(NAME protocol COMMAND test_protocol)

add_suite(. scheduler)
target_sources(test_scheduler PRIVATE ../../server/scheduler/scheduler.c)
add_test(NAME scheduler COMMAND test_scheduler)

add_suite(. bessel)
add_test(NAME bessel COMMAND test_bessel)

add_subdirectory(stages)
