b200sim_library(test_support b200sim_host GTest::gmock GTest::gtest_main fmt::fmt)
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "B200SIM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";B200SIM_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")
target_compile_options(b200sim_test_support PRIVATE -O0)
