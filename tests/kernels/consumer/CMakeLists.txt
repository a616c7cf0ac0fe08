# Someone else's project, which the tests build against the installed library.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C)

find_package(CUDAToolkit REQUIRED)
find_package(b200attn REQUIRED)

add_executable(graph_replay graph_replay.c)
target_compile_options(graph_replay PRIVATE -Wall -Werror)
target_link_libraries(graph_replay PRIVATE b200attn::b200attn CUDA::cudart)
