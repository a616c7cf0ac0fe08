# The library's objects as an archive. `./lab try` links a copy of a stage against it: the copy defines that stage's
# launcher, so the linker never takes the original.
set(objects $<TARGET_OBJECTS:b200attn>)
get_target_property(parts b200attn LINK_LIBRARIES)
foreach(part IN LISTS parts)
  if(TARGET ${part})
    list(APPEND objects $<$<STREQUAL:$<TARGET_PROPERTY:${part},TYPE>,OBJECT_LIBRARY>:$<TARGET_OBJECTS:${part}>>)
  endif()
endforeach()
add_library(b200attn_archive STATIC ${objects})
add_dependencies(b200attn_archive b200attn)
set_target_properties(b200attn_archive PROPERTIES LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
