b200sim_library(trace b200sim_layout)
target_link_libraries(b200sim_trace PRIVATE b200sim_host fmt::fmt nlohmann_json::nlohmann_json)
# One translation unit, so that the JSON library is compiled once.
set_target_properties(b200sim_trace PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(b200sim_trace PRIVATE -O1)
