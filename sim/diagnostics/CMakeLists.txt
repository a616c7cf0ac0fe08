b200sim_library(diagnostics b200sim_host fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(b200sim_diagnostics PRIVATE -O1)

# The table changes most often and compiles fastest, so it is kept apart.
set_target_properties(b200sim_diagnostics PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
file(GLOB table table/*.cpp)
file(GLOB passes *.cpp)
set_source_files_properties(${table} PROPERTIES UNITY_GROUP table)
set_source_files_properties(${passes} PROPERTIES UNITY_GROUP passes)

# GCC 12 warns of this in std::variant's assignment, wrongly.
target_compile_options(b200sim_diagnostics PUBLIC $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-free-nonheap-object>)
