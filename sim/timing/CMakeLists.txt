b200sim_library(timing b200sim_machine b200sim_trace)
target_link_libraries(b200sim_timing PRIVATE fmt::fmt)
set_target_properties(b200sim_timing PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 9)
