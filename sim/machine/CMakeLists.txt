b200sim_library(machine b200sim_diagnostics b200sim_layout b200sim_ptx Threads::Threads)
target_link_libraries(b200sim_machine PRIVATE Eigen3::Eigen)
# Loops over a warp's 32 lanes must become SIMD.
target_compile_options(b200sim_machine PRIVATE -ftree-vectorize -fno-trapping-math)

# Each folder compiles as one file, which takes a third of the time. Eigen stays out of them.
set_target_properties(b200sim_machine PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(folder IN ITEMS . decode engines instructions instructions/scalar)
  file(GLOB sources ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX matrix_product)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endforeach()
