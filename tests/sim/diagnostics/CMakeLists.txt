if(NOT TARGET check_cases_main)
  return()
endif()

b200sim_test_program(cause_cases 100a programs/causes.cu)
target_link_libraries(cause_cases PRIVATE check_cases_main)

b200sim_tests(diagnostics b200sim_diagnostics)
set_target_properties(diagnostics_tests PROPERTIES UNITY_BUILD ON)
add_dependencies(diagnostics_tests b200sim cause_cases)
