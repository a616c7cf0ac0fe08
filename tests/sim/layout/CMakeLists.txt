b200sim_tests(layout b200sim_layout)
set_target_properties(layout_tests PROPERTIES UNITY_BUILD ON)
set_source_files_properties(cute_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# CuTe runs on the host, but includes the toolkit's headers.
if(B200SIM_HAVE_CUDA AND EXISTS "${B200SIM_DEVELOPER_TOOLS}/include/cute/tensor.hpp")
  set(flags -idirafter ${B200SIM_DEVELOPER_TOOLS}/include)
  foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
    list(APPEND flags -isystem${folder} -isystem${folder}/cccl)
  endforeach()
  set_source_files_properties(cute_test.cpp PROPERTIES COMPILE_OPTIONS "${flags}" COMPILE_DEFINITIONS B200SIM_HAVE_CUTE)
endif()
