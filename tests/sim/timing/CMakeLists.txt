b200sim_tests(timing b200sim_timing fmt::fmt nlohmann_json::nlohmann_json)
set_target_properties(timing_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
