# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.16)
project(isokern-examples C CXX)

find_package(isokern REQUIRED)

add_executable(frame frame.c)
target_link_libraries(frame isokern::isokern)

add_executable(image image.cpp)
target_compile_features(image PRIVATE cxx_std_17)
target_link_libraries(image isokern::static)

enable_testing()
add_test(NAME frame COMMAND frame)
set_tests_properties(frame PROPERTIES PASS_REGULAR_EXPRESSION "12 valid pixels, with a mean of 8.5.*a spot of 90 at x 1, y 1")
add_test(NAME image COMMAND image)
set_tests_properties(image PROPERTIES PASS_REGULAR_EXPRESSION "4 corners.*restored exactly.*refused: ")
