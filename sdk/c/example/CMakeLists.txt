cmake_minimum_required(VERSION 3.13)
project(glitchwatch_example LANGUAGES C)

add_subdirectory(.. glitchwatch)

add_executable(example main.c)
target_link_libraries(example PRIVATE glitchwatch)

if(WIN32)
  add_executable(direct3d direct3d.c)
  target_link_libraries(direct3d PRIVATE glitchwatch d3d11 dxguid)
endif()
