cmake_minimum_required(VERSION 3.13)
project(glitchwatch_example LANGUAGES C)

add_subdirectory(.. glitchwatch)

add_executable(example main.c)
target_link_libraries(example PRIVATE glitchwatch)
