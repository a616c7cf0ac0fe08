# Someone else's project, which the tests build against the installed library.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

find_package(CUDAToolkit REQUIRED)
find_package(b200attn REQUIRED)

foreach(program graph_replay earlier_error first_header workspace)
  add_executable(${program} ${program}.c)
  target_compile_options(${program} PRIVATE -Wall -Werror)
  target_link_libraries(${program} PRIVATE b200attn::b200attn CUDA::cudart)
endforeach()
