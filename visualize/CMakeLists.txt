# The explorer is one page, so its scripts are joined, each after those that it uses.
foreach(name explorer.html explorer.css page.js layout.js tile_view.js tmem_view.js barrier_view.js)
  set(asset ${CMAKE_CURRENT_SOURCE_DIR}/explorer/${name})
  cmake_path(GET asset EXTENSION extension)
  file(READ ${asset} text)
  string(APPEND explorer${extension} "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
endforeach()
configure_file(explorer/assets.hpp.in explorer_assets.hpp @ONLY)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/[^/]*$")
add_library(b200sim_visualize STATIC ${sources})
target_link_libraries(b200sim_visualize PUBLIC b200sim_host b200sim_trace fmt::fmt)
target_link_libraries(b200sim_visualize PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(b200sim_visualize PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Drawing takes milliseconds, so the time to compile is all that counts.
# A unity file for each folder, so that an edit to one figure does not compile them all.
set_target_properties(b200sim_visualize PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
target_compile_options(b200sim_visualize PRIVATE -O0)

# `b200viz tile` reads its values as `b200sim layout` does.
add_executable(b200viz cli/main.cpp cli/commands.cpp)
target_link_libraries(b200viz PRIVATE b200sim_visualize CLI11::CLI11)
target_compile_definitions(b200viz PRIVATE B200SIM_VERSION="${PROJECT_VERSION}")
target_compile_options(b200viz PRIVATE -O0)
set_target_properties(b200viz PROPERTIES UNITY_BUILD ON)
