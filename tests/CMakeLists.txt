find_package(GTest REQUIRED)
include(GoogleTest)

# Each folder with a CMakeLists.txt, one or two levels down, is a test program.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt sim/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
