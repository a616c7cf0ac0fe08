add_executable(b200attn_call call.cpp)
target_link_libraries(b200attn_call PRIVATE b200attn b200attn_parts)

# The wheel's contents, laid out like the build folder.
set_target_properties(b200attn_call PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS b200attn_call DESTINATION b200attn/bin COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS b200attn DESTINATION b200attn/lib COMPONENT python EXCLUDE_FROM_ALL)
