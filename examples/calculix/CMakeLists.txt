cmake_minimum_required(VERSION 3.19)
project(calculix_tests NONE)
enable_testing()

# With the wheel installed, `find_package(Basemint REQUIRED)` does as well.
execute_process(COMMAND basemint cmake OUTPUT_FILE "${CMAKE_BINARY_DIR}/Basemint.cmake" COMMAND_ERROR_IS_FATAL ANY)
include("${CMAKE_BINARY_DIR}/Basemint.cmake")
basemint_discover_tests()
