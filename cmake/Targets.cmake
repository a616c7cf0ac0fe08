# How this project declares its targets. Every include path starts at the repository's root.

function(b200sim_add_folders)
  foreach(folder IN LISTS ARGN)
    file(GLOB lists CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
    if(lists)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

# b200sim_library(NAME dependency...): the static library b200sim_NAME, from every .cpp under this folder.
function(b200sim_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(b200sim_${name} STATIC ${sources})
  target_include_directories(b200sim_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(b200sim_${name} PUBLIC ${ARGN})
endfunction()

# b200sim_cuda_architecture(TARGET 100a): machine code for the card, and the PTX that the simulator runs.
function(b200sim_cuda_architecture target architecture)
  set(virtual compute_${architecture})
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=${virtual},code=[sm_${architecture},${virtual}]>")
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
endfunction()

# b200sim_test_program(NAME 100a source...): a CUDA program for tests to run, as tests/programs/NAME.
function(b200sim_test_program name architecture)
  add_executable(${name} ${ARGN})
  b200sim_cuda_architecture(${name} ${architecture})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
endfunction()

# b200sim_tests(NAME dependency...): the GoogleTest program NAME_tests, from every .cpp in this folder.
function(b200sim_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE b200sim_test_support ${ARGN})
  target_compile_options(${name}_tests PRIVATE -O0)  # the build, not the run, is what takes time
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()
