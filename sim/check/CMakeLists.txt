b200sim_library(check b200sim_machine)
# Joining two clocks must become SIMD.
target_compile_options(b200sim_check PRIVATE -ftree-vectorize)
set_target_properties(b200sim_check PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
