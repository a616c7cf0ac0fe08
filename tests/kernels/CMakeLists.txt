if(NOT TARGET b200attn_cli)
  return()
endif()
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)

b200sim_test_program(software_exp2_sweep 100a programs/software_exp2_sweep.cu)

add_subdirectory(support)
b200sim_tests(kernels b200sim_kernel_test_support b200attn_harness b200sim_trace Eigen3::Eigen)
add_dependencies(kernels_tests software_exp2_sweep)
set_target_properties(kernels_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(kernels_tests PRIVATE
  "KERNELS_CMAKE=\"${CMAKE_COMMAND}\"" "KERNELS_NVCC=\"${CMAKE_CUDA_COMPILER}\""
  "KERNELS_NVCC_VERSION=\"${CMAKE_CUDA_COMPILER_VERSION}\"")
