find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(b200attn_cli main.cpp bench.cpp options.cpp report.cpp verify.cpp)
# Header-only fmt, so that the program runs on a GPU machine that has nothing but the CUDA runtime.
target_link_libraries(b200attn_cli PRIVATE b200attn_harness CLI11::CLI11 fmt::fmt-header-only
                                           nlohmann_json::nlohmann_json)
target_compile_options(b200attn_cli PRIVATE -O0)  # all the work is in the harness
set_target_properties(b200attn_cli PROPERTIES OUTPUT_NAME b200attn UNITY_BUILD ON BUILD_RPATH_USE_ORIGIN ON
                      INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS b200attn_cli COMPONENT b200attn)
