# Instrumented builds. Only host C++ is instrumented; what nvcc compiles is left as it is.

set(B200SIM_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(B200SIM_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)

if(B200SIM_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "B200SIM_FUZZ needs Clang: configure a new build folder with -DCMAKE_CXX_COMPILER=clang++")
  endif()
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link>")
endif()

if(B200SIM_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${B200SIM_SANITIZE};-fno-sanitize-recover=all>"
                      "$<$<COMPILE_LANGUAGE:CXX>:-fno-omit-frame-pointer;-D_GLIBCXX_ASSERTIONS>")
  # One flag for each, since nvcc's device link would split a list at its commas.
  string(REPLACE "," ";-fsanitize=" B200SIM_SANITIZER_FLAGS "-fsanitize=${B200SIM_SANITIZE}")
  add_link_options(${B200SIM_SANITIZER_FLAGS})
endif()

# A sanitizer's library must be loaded before the stand-in libraries, so `b200sim run` preloads it too.
if(B200SIM_SANITIZE MATCHES "(a)ddress|(t)hread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${CMAKE_MATCH_1}${CMAKE_MATCH_2}san.so
                  OUTPUT_VARIABLE B200SIM_SANITIZER_LIBRARY OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
