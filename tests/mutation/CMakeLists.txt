if(NOT B200SIM_HAVE_CUDA)
  return()
endif()

add_library(b200sim_mutation STATIC changes.cpp mutants.cpp subject.cpp survivors.cpp)
target_link_libraries(b200sim_mutation PUBLIC b200sim_ptx b200sim_test_support PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(b200sim_mutation PROPERTIES UNITY_BUILD ON)

add_executable(b200mutate main.cpp)
target_link_libraries(b200mutate PRIVATE b200sim_mutation CLI11::CLI11)
add_dependencies(b200mutate b200sim b200attn_cli)

# Their time goes into the simulator's processes.
target_compile_options(b200sim_mutation PRIVATE -O0)
target_compile_options(b200mutate PRIVATE -O0)

add_subdirectory(tests)
