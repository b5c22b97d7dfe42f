# Built outside the checkout, beside a copy of rock_salt.c.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)

find_package(coulomb 1.0 REQUIRED)
add_executable(rock_salt rock_salt.c)
target_link_libraries(rock_salt PRIVATE coulomb::coulomb)
