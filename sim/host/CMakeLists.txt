b200sim_library(host)
set_target_properties(b200sim_host PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(b200sim_host PRIVATE -O1)
