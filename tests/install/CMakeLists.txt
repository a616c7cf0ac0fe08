# The installation is tested from this build folder, so everything must have been built.
if(B200SIM_HAVE_CUDA AND NOT B200SIM_SANITIZE)
  add_test(NAME install.ArchiveWorksElsewhere
           COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_archive.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(install.ArchiveWorksElsewhere PROPERTIES TIMEOUT 900
    ENVIRONMENT "CUDACXX=${CMAKE_CUDA_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
endif()
