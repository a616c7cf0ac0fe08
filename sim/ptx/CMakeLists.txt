b200sim_library(ptx fmt::fmt)
set_target_properties(b200sim_ptx PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
