# libcudart.so.13 holds both APIs, so that they share one device. libcuda.so.1 is empty and depends on it.

include(ToolkitLists.cmake)
b200sim_write_fallbacks(${CMAKE_CURRENT_BINARY_DIR}/fallbacks.c)
b200sim_write_error_names(${CMAKE_CURRENT_BINARY_DIR}/runtime_errors.inc driver_types.h "cudaSuccess|cudaError[A-Z]")
b200sim_write_error_names(${CMAKE_CURRENT_BINARY_DIR}/driver_errors.inc cuda.h "CUDA_SUCCESS|CUDA_ERROR_")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(b200sim_cudart SHARED ${sources} ${CMAKE_CURRENT_BINARY_DIR}/fallbacks.c)
target_include_directories(b200sim_cudart PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(b200sim_cudart PRIVATE b200sim_runtime b200sim_device b200sim_check b200sim_timing CUDA::toolkit ${CMAKE_DL_LIBS})
target_compile_options(b200sim_cudart PRIVATE -O1)
target_link_options(b200sim_cudart PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic LINKER:-z,nodelete)
set_target_properties(b200sim_cudart PROPERTIES OUTPUT_NAME cudart SOVERSION 13 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
add_library(b200sim_cuda SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(b200sim_cuda PRIVATE b200sim_cudart)
target_link_options(b200sim_cuda PRIVATE LINKER:--no-as-needed)
set_target_properties(b200sim_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 INSTALL_RPATH $ORIGIN)

set_target_properties(b200sim_cudart b200sim_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/b200sim)
