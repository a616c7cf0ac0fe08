# find_package(b200sim) gives b200sim::layout, b200sim::b200sim and b200sim_add_test(), and b200attn::b200attn if the
# installation was built with nvcc.

include(${CMAKE_CURRENT_LIST_DIR}/b200sim-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/SimulatedTests.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/../b200attn/b200attn-config.cmake OPTIONAL)
