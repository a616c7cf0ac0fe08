if(NOT B200SIM_HAVE_CUDA)
  return()
endif()

# The probes are PTX text, loaded through the driver API, so one plain C++ program serves every card.
file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp probes/*.cpp)
add_executable(conformance ${sources})
target_include_directories(conformance PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(conformance PRIVATE CUDA::cuda_driver fmt::fmt-header-only zstd)
target_compile_options(conformance PRIVATE -O0)  # the build, not the run, is what takes time
set_target_properties(conformance PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12 SKIP_BUILD_RPATH ON
                                             RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)

b200sim_tests(conformance zstd)
target_sources(conformance_tests PRIVATE harness/recording.cpp)
target_compile_definitions(conformance_tests PRIVATE B200SIM_PTXAS="${CUDAToolkit_BIN_DIR}/ptxas")
add_dependencies(conformance_tests conformance b200sim)
