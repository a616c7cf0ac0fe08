find_package(Python3 3.11 COMPONENTS Interpreter)
if(NOT TARGET b200sim OR NOT TARGET b200attn_archive OR NOT Python3_FOUND)
  return()
endif()

foreach(suite test_lessons test_command_line test_source test_exercises.Exercises.test_lessons
              test_exercises.Exercises.test_stages)
  string(REGEX REPLACE "(Exercises\\.)?test_" "" name lessons.${suite})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${suite} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200 ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/kernels/exercises;B200SIM_BUILD=${PROJECT_BINARY_DIR};CUDACXX=${CMAKE_CUDA_COMPILER}")
  if(B200SIM_SANITIZE)  # a student's stage is linked with the instrumented library
    list(JOIN B200SIM_SANITIZER_FLAGS "," flags)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "NVCC_APPEND_FLAGS=-Xcompiler=${flags}")
  endif()
endforeach()
