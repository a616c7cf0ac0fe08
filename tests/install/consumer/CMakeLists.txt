# Another project that uses b200sim: installed, or fetched from the repository that B200SIM_URL names.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX CUDA)

if(B200SIM_URL)
  include(FetchContent)
  FetchContent_Declare(b200sim GIT_REPOSITORY ${B200SIM_URL} GIT_TAG main)
  FetchContent_MakeAvailable(b200sim)
else()
  find_package(b200sim 0.1 REQUIRED)
endif()
enable_testing()

add_executable(my_test my_test.cu)
target_link_libraries(my_test PRIVATE b200attn::b200attn)
b200sim_add_test(NAME correct_kernel TARGET my_test OPTIONS --strict ARGS 32)
b200sim_add_test(NAME overrunning_kernel TARGET my_test ARGS 33)
set_tests_properties(overrunning_kernel PROPERTIES PASS_REGULAR_EXPRESSION "error\\[bounds.*my_test.cu:")

add_executable(layout_user layout_user.cpp)
target_link_libraries(layout_user PRIVATE b200sim::layout)
add_test(NAME layout_library COMMAND layout_user)
