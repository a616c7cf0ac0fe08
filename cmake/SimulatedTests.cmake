# For other projects: CUDA tests that run under the simulator. docs/install.md has an example.

# b200sim_prepare_target(TARGET [DEVICE b200|h100])
# Builds a CUDA target so that the simulator can run it: the shared runtime, source lines, and PTX for the device.
# Unless its CUDA_ARCHITECTURES already give such PTX, they are replaced. The target still runs on the real card.
function(b200sim_prepare_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DEVICE "")
  if(NOT arg_DEVICE OR arg_DEVICE STREQUAL "b200")
    set(capability 100)
  elseif(arg_DEVICE STREQUAL "h100")
    set(capability 90)
  else()
    message(FATAL_ERROR "DEVICE is `${arg_DEVICE}`, but must be b200 or h100")
  endif()
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(NOT architectures MATCHES "(^|;)${capability}[af](-virtual)?(;|$)")
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF)
    set(virtual compute_${capability}a)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=${virtual},code=[sm_${capability}a,${virtual}]>")
  endif()
endfunction()

# b200sim_add_test(NAME name TARGET program [DEVICE b200|h100] [OPTIONS run-option...] [ARGS argument...])
# Prepares the program and adds a CTest test that runs it under `b200sim run`. An error finding fails the test.
function(b200sim_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;TARGET;DEVICE" "OPTIONS;ARGS")
  if(NOT arg_NAME OR NOT TARGET "${arg_TARGET}" OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: b200sim_add_test(NAME name TARGET program [DEVICE b200|h100] [OPTIONS ...] [ARGS ...])")
  endif()
  if(NOT arg_DEVICE)
    set(arg_DEVICE b200)
  endif()
  b200sim_prepare_target(${arg_TARGET} DEVICE ${arg_DEVICE})
  add_dependencies(${arg_TARGET} b200sim::b200sim)
  add_test(NAME ${arg_NAME}
           COMMAND b200sim::b200sim run --device ${arg_DEVICE} ${arg_OPTIONS} -- $<TARGET_FILE:${arg_TARGET}> ${arg_ARGS})
endfunction()
