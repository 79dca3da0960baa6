cmake_minimum_required(VERSION 3.13)
project(glitchwatch LANGUAGES C)

# The headers, and what they need from the system. One file of the game holds the implementation.
add_library(glitchwatch INTERFACE)
target_include_directories(glitchwatch INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(glitchwatch INTERFACE c_std_99)
if(WIN32)
  target_link_libraries(glitchwatch INTERFACE ws2_32 user32)
else()
  target_link_libraries(glitchwatch INTERFACE -pthread)
endif()
